"""The benchmarks call internals and CI does not run them, so their set-up is tested here."""

import pytest

from tests.benchmarks import shop


@pytest.fixture
def url(tmp_path):
    return f"sqlite:///{tmp_path / 'store.db'}"


@pytest.fixture
def client(tmp_path, url):
    with shop.open_client(tmp_path, url) as client:
        shop.allow_spending(client)
        yield client


def test_the_timed_action_places_one_hold(client):
    shop.reserving(client, 0)()
    assert client.spend().reserved_pence == shop.TASK_PENCE


def test_a_filled_store_leaves_a_sweep_nothing_to_do(client, url):
    shop.fill(client, url, 1000)
    report = client.sweep()
    assert (report.visited, report.problems) == (0, [])
