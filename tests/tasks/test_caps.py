"""No cap is passed, and a refusal explains itself."""

import os
import pickle
from collections import Counter
from datetime import UTC, datetime, timedelta

import pytest

from handoff_sdk import HandoffClient, SpendRefused, errors
from handoff_sdk.testing import Sandbox
from tests.forks import adopt, fork_server
from tests.support import books, packet


def refusal(client, **changes):
    with pytest.raises(SpendRefused) as caught:
        client.post(packet(**changes), idempotency_key="refused")
    return pickle.loads(pickle.dumps(caught.value))


def test_each_cap_may_be_reached_exactly(box):
    box.client.finance.set_caps("default", per_task_cap_pence=715, monthly_cap_pence=715)
    box.client.post(packet(spend_cap_pence=715))
    assert box.client.spend().remaining_pence == 0


def test_a_refusal_names_the_cap_the_figures_and_the_reset(box):
    assert refusal(box.client, spend_cap_pence=714).code == "packet_cap"
    box.client.finance.set_caps("default", per_task_cap_pence=714)
    assert refusal(box.client).code == "per_task_cap"
    box.client.finance.set_caps("default", per_task_cap_pence=715, monthly_cap_pence=1429)
    box.client.post(packet())
    error = refusal(box.client)
    assert (error.code, error.asked_pence, error.remaining_pence) == ("monthly_cap", 715, 714)
    assert error.resets_at == "2026-03-31T23:00:00+00:00"
    assert all(words in str(error) for words in ("£7.15", "£7.14", "1 April 2026"))
    assert (len(box.listings), books(box)) == (1, (715, 0))

    box.client.finance.set_caps("default", monthly_cap_pence=1430)
    assert not box.client.post(packet(), idempotency_key="refused").replayed


def test_a_key_without_both_caps_cannot_spend(box):
    research = box.client_for("research")
    assert refusal(research).code == "no_caps"
    research.finance.set_caps("research", monthly_cap_pence=10_000)
    assert refusal(research).code == "no_caps"


@pytest.mark.parametrize("amount", [1.5, True, -1, float("nan"), "15"])
def test_a_cap_is_whole_pence(box, amount):
    with pytest.raises(errors.InvalidInput):
        box.client.finance.set_caps("default", monthly_cap_pence=amount)


def test_a_task_counts_in_the_local_month_of_its_reservation(tmp_path):
    with Sandbox(tmp_path, now=datetime(2026, 3, 31, 22, 59, tzinfo=UTC)) as box:
        march = box.client.post(packet(checks=[{"type": "text"}]))
        box.advance(timedelta(minutes=1))
        box.client.post(packet(payout_pence=500))
        box.submit(march.id, text="Done")
        box.client.sweep()
        assert box.client.spend(month="2026-03").settled_pence == 715
        assert (box.client.spend().month, books(box)) == ("2026-04", (550, 0))


def test_nothing_is_posted_while_the_store_is_unreachable(tmp_path, monkeypatch):
    (tmp_path / "file").touch()
    monkeypatch.setenv("HANDOFF_DATABASE_URL", f"sqlite:///{tmp_path}/file/handoff.db")
    with Sandbox(tmp_path / "box") as box:
        with pytest.raises(errors.StoreError):
            box.client.post(packet())
        assert box.listings == []


def race(racer, environment, start, results):
    adopt(environment)
    with HandoffClient() as client:
        start.wait()
        for attempt in range(5):
            try:
                # 909 + 91 is £10, so the starting £200 a month has room for 20.
                client.post(packet(payout_pence=909), idempotency_key=f"{racer}-{attempt}")
                results.put("posted")
            except Exception as error:
                results.put(getattr(error, "code", repr(error)))


def test_eight_processes_on_a_new_store_get_exactly_what_fits(tmp_path, monkeypatch):
    forks = fork_server(monkeypatch)
    start, results, environment = forks.Barrier(8), forks.Queue(), dict(os.environ)
    racers = [forks.Process(target=race, args=(number, environment, start, results)) for number in range(8)]
    for racer in racers:
        racer.start()
    answers = Counter(results.get(timeout=120) for _ in range(40))
    for racer in racers:
        racer.join()
    assert answers == {"posted": 20, "monthly_cap": 20}
    with Sandbox(tmp_path / "home") as box:
        assert (len(box.listings), books(box)) == (20, (20_000, 0))
