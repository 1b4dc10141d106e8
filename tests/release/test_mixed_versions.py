"""A process of the released version and this version share one store."""

import json
import os
import subprocess
import sys
import tarfile
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing
from datetime import timedelta
from pathlib import Path

import pytest

from handoff_sdk import HandoffClient
from handoff_sdk.admin.store_copy import copy_store
from handoff_sdk.errors import StoreError
from handoff_sdk.store.database import Store
from handoff_sdk.testing import Sandbox
from tests.support import NOTE, START, books, packet, save_photo

pytestmark = [pytest.mark.slow, pytest.mark.sqlite, pytest.mark.no_shortcuts]

RELEASE = "d215775"
HERE = Path(__file__).parent


@pytest.fixture(scope="session")
def released_source(tmp_path_factory):
    folder = tmp_path_factory.mktemp("released")
    git = ["git", "-C", str(HERE.parents[1])]
    if subprocess.run([*git, "cat-file", "-e", RELEASE], check=False).returncode:
        pytest.skip("This checkout lacks the release's history")
    subprocess.run([*git, "archive", "-o", folder / "source.tar", RELEASE], check=True)
    with tarfile.open(folder / "source.tar") as archive:
        archive.extractall(folder, filter="data")
    return folder


@pytest.fixture(params=["sqlite", "postgresql"])
def box(request, tmp_path, monkeypatch):
    """Its store is not yet made."""
    with Sandbox(tmp_path / "home", now=START) as box:
        if request.param == "postgresql":
            monkeypatch.setenv("HANDOFF_DATABASE_URL", request.getfixturevalue("cluster").url())
        with HandoffClient(clock=box.clock) as box.client:
            yield box


@pytest.fixture
def start_released(released_source, box):
    def start():
        process = subprocess.Popen(
            [sys.executable, "-P", HERE / "released_process.py"],
            env={**os.environ, "PYTHONPATH": str(released_source)},
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            text=True,
        )
        running.enter_context(process)

        def evaluate(expression):
            print(expression, file=process.stdin, flush=True)
            return json.loads(process.stdout.readline())

        return evaluate

    with ExitStack() as running:
        yield start


@pytest.mark.parametrize("already_running", [True, False])
def test_the_release_finishes_what_this_version_posts(box, start_released, tmp_path, already_running):
    client, old = box.client, start_released()
    if not already_running:
        client.spend()
    theirs = old(f"client.post({packet(payout_pence=500)}).id")
    assert client.post(packet(payout_pence=500)).id == theirs

    fields = {"type": "fields", "fields": [{"name": "open"}]}
    asked = packet(checks=[*packet()["checks"], fields], private=["Harbour Bakery"])
    shop = {"address": "3 Quay Street, Bristol", "country": "GB"}
    good, bad = client.post(asked).id, client.post(packet(location=shop)).id
    in_house = client.post(packet(to="reviewer", checks=[])).id
    assert old(f"client.post({asked}).id") == good
    for seed, task_id in enumerate([theirs, good]):
        box.submit(task_id, text=f"open: yes\n{NOTE}", files=[save_photo(tmp_path / "front.jpg", seed=seed)])
    box.submit(bad, text="No")
    old(f"[item.accept() for item in client.reviews() if item.task_id == {in_house!r}]")
    for days in (0.1, 3, 3):
        box.advance(timedelta(days=days))
        assert old("client.sweep().problems") == []

    outcomes = [client.dossier(task_id).task.outcome for task_id in (theirs, good, in_house, bad)]
    assert [(each.status, each.verified) for each in outcomes] == [
        *[("accepted", True)] * 3,
        ("rejected", False),
    ]
    assert books(box) == (0, 550 + 715) == (0, box.charged_pence)
    client.finance.adjust(good, 20, why="Bank fee", native_amount=0, idempotency_key="fee")
    assert old("client.finance.verify(remote=True).problems") == []
    assert old(f"client.dossier({good!r}).paid_pence") == 735


@pytest.mark.parametrize("box", ["sqlite"], indirect=True)
def test_each_version_finds_a_repeat_that_fills_the_other_s_gap(box, start_released):
    old, word = start_released(), "Zebra" + "7Quilt"
    kiosk, door = (packet(ask=f"At the {place} say {word}") for place in ("kiosk", "door"))
    labelled = {"tried": [f"password: {word}"]}
    theirs, ours = old(f"client.post({kiosk | labelled}).id"), box.client.post(door | labelled).id
    assert (box.client.post(kiosk).id, old(f"client.post({door}).id")) == (theirs, ours)
    assert not box.client.post(packet(ask="At the kiosk say nothing; count the chairs")).replayed


def test_several_processes_upgrade_a_store_that_the_release_is_writing_to(box, start_released):
    old, posted = start_released(), 0

    def post():
        return old(f"client.cancel(client.post({packet()}, idempotency_key='{posted}').id).status")

    def upgrade():
        with closing(Store(box.client.settings.database_url)) as store, store.read():
            pass

    assert post() == "cancelled"
    with ThreadPoolExecutor() as pool:
        upgrades = [pool.submit(upgrade) for _ in range(3)]
        while posted < 10 or not all(each.done() for each in upgrades):
            posted += 1
            assert post() == "cancelled"
    assert [each.exception() for each in upgrades] == [None] * 3
    assert books(box) == (0, 0)


@pytest.mark.parametrize("box", ["sqlite"], indirect=True)
def test_the_release_cannot_copy_an_upgraded_store(box, start_released, cluster):
    box.client.post(packet())
    urls = box.client.settings.database_url, cluster.url()
    assert "handoff_caps_moved_insert already exists" in start_released()(f"copy_store(*{urls})")["error"]
    box.client.post(packet(payout_pence=500))
    assert copy_store(*urls).ledger_entries == 2


@pytest.mark.parametrize("box", ["sqlite"], indirect=True)
def test_a_copy_that_the_release_left_unfinished_is_finished(box, start_released, cluster):
    old, urls = start_released(), (box.client.settings.database_url, cluster.url())
    old(f"client.post({packet(to='reviewer', checks=[])}).id")
    old(f"client.post({packet()}).id")
    assert old(f"copy_store(*{urls}).ledger_entries") == 1
    with closing(Store(urls[1])) as target, target.write() as conn:
        conn.exec_driver_sql("DROP SCHEMA public CASCADE; CREATE SCHEMA public")

    assert copy_store(*urls).ledger_entries == 1
    assert "has moved" in old(f"client.post({packet(payout_pence=500)})")["error"]
    with pytest.raises(StoreError, match="has moved"):
        box.client.spend()
