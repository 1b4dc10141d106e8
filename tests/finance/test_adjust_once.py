"""A correction with an idempotency key is booked once."""

import asyncio
from concurrent.futures import ThreadPoolExecutor

import pytest

from handoff_sdk import AsyncHandoffClient
from handoff_sdk.cli import main
from handoff_sdk.errors import IdempotencyConflict, InvalidInput, StoreError
from handoff_sdk.store import ledger
from tests.support import books, packet

FEE = {"pence": 20, "why": "Bank fee", "by": "Al", "native_amount": 0, "idempotency_key": "invoice-17"}


@pytest.fixture
def task_id(box):
    return box.client.cancel(box.client.post(packet()).id).id


def test_a_repeat_books_nothing_from_any_client(box, task_id):
    async def again():
        async with AsyncHandoffClient() as client:
            return await client.finance.adjust(task_id, **FEE)

    first = box.client.finance.adjust(task_id, **FEE)
    assert box.client.finance.adjust(task_id, **FEE) == asyncio.run(again()) == first
    options = ["--why", "Bank fee", "--by", "Al", "--native", "0", "--idempotency-key", "invoice-17"]
    assert main(["adjust", task_id, "20p", *options]) == 0
    assert books(box) == (0, 20)


def test_a_credit_of_everything_can_be_repeated(box, task_id):
    box.client.finance.adjust(task_id, **FEE)
    for _ in range(2):
        box.client.finance.adjust(task_id, **FEE | {"credit": True, "idempotency_key": "refund"})
    assert books(box) == (0, 0)


def test_other_contents_are_a_conflict(box, task_id):
    box.client.finance.adjust(task_id, **FEE)
    other = box.client.cancel(box.client.post(packet(payout_pence=500)).id).id
    for change, named in [
        ({"task_id": other}, "task_id"),
        ({"pence": 21}, "paid_pence"),
        ({"credit": True}, "paid_pence"),
        ({"native_amount": None}, "native_amount"),
        ({"why": "Postage"}, "note"),
        ({"by": "Jo"}, "by"),
    ]:
        with pytest.raises(IdempotencyConflict, match=f"differs in {named}\\."):
            box.client.finance.adjust(**{"task_id": task_id, **FEE, **change})
    with pytest.raises(InvalidInput, match="idempotency key is a string"):
        box.client.finance.adjust(task_id, **FEE | {"idempotency_key": ""})
    assert books(box) == (0, 20)


def test_racing_clients_book_it_once(box, task_id):
    clients = [box.client_for("default") for _ in range(6)]
    with ThreadPoolExecutor(len(clients)) as pool:
        entries = list(pool.map(lambda client: client.finance.adjust(task_id, **FEE), clients))
    assert entries == [entries[0]] * 6
    assert books(box) == (0, 20)


def test_the_store_itself_refuses_a_second_entry(box, task_id, monkeypatch):
    box.client.finance.adjust(task_id, **FEE)
    monkeypatch.setattr(ledger, "by_idempotency", lambda conn, digest: None)
    with pytest.raises(StoreError, match=r"(?i)unique"):
        box.client.finance.adjust(task_id, **FEE)
    assert books(box) == (0, 20)
