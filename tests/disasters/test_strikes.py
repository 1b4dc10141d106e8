"""A few rounds of each disaster. `make disasters` runs them in full."""

import sqlite3
import sys
from contextlib import closing

import pytest

from tests.disasters import strikes
from tests.disasters.scene import Scene

pytestmark = [
    pytest.mark.sqlite,
    pytest.mark.no_shortcuts,
    pytest.mark.skipif(sys.platform != "linux", reason="The workers are forked."),
    pytest.mark.filterwarnings("ignore:.*use of fork:DeprecationWarning"),
]


def test_killed_processes_lose_nothing_and_buy_nothing_twice(tmp_path):
    counts = strikes.kill(Scene(tmp_path, f"sqlite:///{tmp_path}/store.db", seed=1, dedupes=False), rounds=3)
    assert counts["kills in a post"] + counts["kills in a sweep"] > 0


def test_a_full_disk_gives_errors_and_then_passes(tmp_path):
    try:
        with strikes.small_disk(tmp_path / "disk", megabytes=4) as disk:
            counts = strikes.fill_disk(Scene(tmp_path, f"sqlite:///{disk}/store.db", seed=1), 1, disk)
    except strikes.CannotMount as reason:
        pytest.skip(str(reason))
    assert counts["errors"] > 0


def test_a_store_that_forgets_is_caught(tmp_path):
    scene = Scene(tmp_path, f"sqlite:///{tmp_path}/store.db", seed=1)
    with closing(sqlite3.connect(tmp_path / "store.db")) as store, store:
        store.execute("DELETE FROM handoff_deliveries")
    with pytest.raises(AssertionError, match="never delivered"):
        scene.finish()


def test_postgres_crashes_and_restarts_under_load(cluster, tmp_path):
    # Its own server, because the shared one does not sync its commits.
    from tests.postgres import server

    with server() as durable:
        counts = strikes.restart(Scene(tmp_path, durable.url(), seed=1, dedupes=False), 2, durable)
    assert counts["errors"] > 0


def test_killed_processes_on_postgres(cluster, tmp_path):
    counts = strikes.kill(Scene(tmp_path, cluster.url(), seed=1, dedupes=False), rounds=5)
    assert counts["kills in a post"] + counts["kills in a sweep"] > 0
