"""Restoring an old backup, by the commands in docs/guides/store.md, on whichever store is in use."""

import sqlite3
import subprocess
from contextlib import closing
from datetime import timedelta

import pytest

from handoff_sdk import HandoffClient
from handoff_sdk.errors import WrongState
from handoff_sdk.testing import Sandbox
from tests.support import NOTE, START, packet


def back_up(client, request):
    """Returns the URL of a store restored from the backup."""
    url = client.settings.database_url
    if url.startswith("sqlite"):
        with closing(sqlite3.connect(f"file:{client.store}?mode=ro", uri=True)) as conn:
            conn.execute("VACUUM INTO 'backup.db'")
        return "sqlite:///backup.db"
    from tests.postgres import program

    restored = request.getfixturevalue("cluster").url()
    subprocess.run([program("pg_dump"), "--format=custom", "--file=handoff.dump", url], check=True)
    restore = [program("pg_restore"), "--single-transaction", "--no-owner", f"--dbname={restored}"]
    subprocess.run([*restore, "handoff.dump"], check=True)
    return restored


def test_known_tasks_catch_up_and_later_ones_are_only_reported(box, photo, request, monkeypatch):
    known = box.client.post(packet(), idempotency_key="known")
    restored = back_up(box.client, request)
    box.submit(known.id, text=NOTE, files=[photo])
    box.advance(timedelta(hours=1))
    box.client.sweep()
    assert box.client.get(known.id).outcome.verified
    later = box.client.post(packet(), idempotency_key="later")

    monkeypatch.setenv("HANDOFF_DATABASE_URL", restored)
    with HandoffClient() as client:

        def differences():
            [check] = client.finance.verify(remote=True).marketplaces
            return [(found.kind, found.task_id) for found in check.differences]

        assert client.finance.verify().ok
        assert differences() == [("unknown_listing", None), ("charge", known.id)]
        client.sweep()
        outcome = client.get(known.id).outcome
        assert (outcome.status, outcome.paid_pence, outcome.verified) == ("accepted", 715, False)
        assert differences() == [("unknown_listing", None)]
        assert (client.spend().reserved_pence, client.spend().settled_pence) == (0, 715)
        assert client.post(packet(), idempotency_key="later").id != later.id


@pytest.mark.parametrize("at_backup", ["awaiting_approval", "posting"])
@pytest.mark.parametrize("reconciled", [True, False])
def test_a_task_listed_since_the_backup_is_not_bought_again(
    tmp_path, request, monkeypatch, at_backup, reconciled
):
    with Sandbox(tmp_path / "home", now=START, settings="marketplaces.sandbox.dedupes_create = false") as box:
        if at_backup == "posting":
            box.faults.disconnect(times=50)
        else:
            box.client.finance.set_caps("default", approval_above_pence=100)
        task = box.client.post(packet())
        assert task.status == at_backup
        box.faults.clear()
        restored = back_up(box.client, request)
        carry_on(box.client)
        [listing] = box.listings

        monkeypatch.setenv("HANDOFF_DATABASE_URL", restored)
        with HandoffClient() as client:
            if reconciled:
                [problem] = client.finance.verify(remote=True).problems
                assert f"handoff resolve {task.id} --listing {listing.id}" in problem
                client.resolve(task.id, listing_id=listing.id)
                assert client.reviews() == []
            carry_on(client)
            assert (client.get(task.id).listing_id, len(box.listings)) == (listing.id, 1)
            assert client.finance.verify(remote=True).problems == []


def test_resolving_cannot_stand_in_for_an_approval(box):
    other = box.client.post(packet(), idempotency_key="other")
    box.client.finance.set_caps("default", approval_above_pence=100)
    task = box.client.post(packet(), idempotency_key="held")
    with pytest.raises(WrongState, match="awaits approval"):
        box.client.resolve(task.id, listing_id=other.listing_id)
    assert box.client.get(task.id).status == "awaiting_approval"


def carry_on(client):
    for approval in client.reviews():
        approval.accept()
    client.sweep()
