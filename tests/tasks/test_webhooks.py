"""A webhook is only a hint, so no pattern of delivery changes the result."""

import random
from datetime import timedelta

import pytest

from handoff_sdk import HandoffClient
from handoff_sdk.signatures import MAX_BODY_BYTES
from tests.support import NOTE, books, packet


@pytest.mark.parametrize("copies", [0, 1, 3])
def test_any_delivery_reaches_the_same_end(box, photo, copies):
    good, bad = (box.client.post(packet(), idempotency_key=key) for key in "ab")
    box.submit(good.id, text=NOTE, files=[photo])
    box.submit(bad.id, text=NOTE)
    for _ in range(3):
        events = box.webhooks()
        deliveries = events * copies
        random.Random(1).shuffle(deliveries)
        receipts = [box.client.receive_webhook("sandbox", *delivery) for delivery in deliveries]
        assert all(receipt.status_code == 200 for receipt in receipts)
        assert sum(not receipt.duplicate for receipt in receipts) == len(events) * min(copies, 1)
        box.client.sweep()
        box.advance(timedelta(days=2))
    assert [box.client.get(task.id).status for task in (good, bad)] == ["accepted", "rejected"]
    assert (books(box), box.charged_pence) == ((0, 715), 715)


def test_a_bad_delivery_is_refused_and_not_remembered(box):
    box.submit(box.client.post(packet()).id, text=NOTE)
    body, headers = box.webhooks()[-1]
    for marketplace, *delivery, status in [
        ("sandbox", body + b" ", headers, 401),
        ("sandbox", b"x" * (MAX_BODY_BYTES + 1), headers, 413),
        ("sandbox", body, {}, 400),
        ("sandbox", None, None, 400),
        ("elsewhere", body, headers, 404),
    ]:
        assert box.client.receive_webhook(marketplace, *delivery).status_code == status
    assert not box.client.receive_webhook("sandbox", body, headers).duplicate
    box.advance(timedelta(hours=1))
    assert box.client.receive_webhook("sandbox", body, headers).code == "stale_timestamp"


def test_the_sender_is_asked_to_retry_while_the_store_is_down(box, tmp_path, monkeypatch):
    box.submit(box.client.post(packet()).id, text=NOTE)
    (tmp_path / "broken.db").write_text("not a database" * 100)
    monkeypatch.setenv("HANDOFF_DATABASE_URL", f"sqlite:///{tmp_path}/broken.db")
    with HandoffClient() as client:
        assert client.receive_webhook("sandbox", *box.webhooks()[-1]).status_code == 503
