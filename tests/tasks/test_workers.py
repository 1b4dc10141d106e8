"""Who did the work, and who may."""

from dataclasses import replace
from hashlib import sha256

import pytest

from handoff_sdk import errors
from tests.support import NOTE, packet, save_photo


def without_switches(box, monkeypatch):
    terms = replace(box._adapter.terms, verifies_workers=False, max_excluded_workers=0)
    monkeypatch.setattr(box._adapter, "terms", terms)


def test_a_worker_gets_one_slot_and_an_excluded_one_none(box):
    task = box.client.post(packet(slots=2, workers={"exclude": ["bob"]}))
    box.submit(task.id, text=NOTE, worker="ada")
    for worker, why in (("ada", "already has a slot"), ("bob", "excluded")):
        with pytest.raises(errors.HandoffError, match=why):
            box.submit(task.id, text=NOTE, worker=worker)


def test_packets_that_exclude_different_workers_are_different_tasks(box):
    ids = {
        box.client.post(packet(workers={"exclude": [sha256(bytes(n)).hexdigest()[:24]]})).id for n in (1, 2)
    }
    assert len(ids) == 2


@pytest.mark.parametrize("workers", [{"verified": True}, {"exclude": ["bob"]}])
def test_a_requirement_that_cannot_be_enforced_is_refused(box, monkeypatch, workers):
    without_switches(box, monkeypatch)
    for call in (box.client.preview, box.client.post):
        with pytest.raises(errors.DoesNotFit) as refusal:
            call(packet(workers=workers))
        assert refusal.value.code == "cannot_enforce"


def test_a_default_or_a_block_that_cannot_be_enforced_only_warns(box, monkeypatch):
    without_switches(box, monkeypatch)
    box.client.workers.block("bob", marketplace="sandbox")
    warnings = " ".join(box.client.post(packet()).warnings)
    assert "identity checks" in warnings
    assert "1 of your blocked workers" in warnings


def test_the_reviewer_sees_the_record_and_a_block_applies_to_later_listings(box, tmp_path):
    photo, checks = save_photo(tmp_path / "a.jpg"), [{"type": "not_reused"}]
    for number, on_fail in enumerate(["reject", "reject", "review"]):
        task = box.client.post(packet(title=f"Shop {number}", checks=checks, on_fail=on_fail))
        box.submit(task.id, text=NOTE, files=[photo], worker="ada")
        box.client.sweep()
    summary = box.client.reviews()[0].worker_record.summary
    assert summary == "1 accepted, 1 rejected, 1 disputed, 2 with a reused photo"

    earlier = box.client.post(packet(title="Earlier"))
    assert box.client.workers.block("ada", why="Reuses photos", by="sam").blocked_by == "sam"
    box.submit(earlier.id, worker="ada")
    with pytest.raises(errors.WrongState, match="excluded"):
        box.submit(box.client.post(packet(title="Later")).id, worker="ada")
    box.client.workers.unblock("ada")
    assert box.submit(box.client.post(packet(title="Last")).id, worker="ada")


def test_a_mistyped_id_blocks_nobody(box):
    with pytest.raises(errors.NotFound):
        box.client.workers.block("adda")
    assert box.client.workers.all() == []


def test_unblocking_a_stranger_does_not_advise_blocking_them(box):
    with pytest.raises(errors.NotFound, match="is blocked"):
        box.client.workers.unblock("adda")
