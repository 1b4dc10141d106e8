"""Restoring an old backup, by the commands in docs/postgres.md, on whichever store is in use."""

import sqlite3
import subprocess
from contextlib import closing
from datetime import timedelta

from handoff_sdk import HandoffClient
from tests.support import NOTE, packet


def back_up(client, request):
    """Returns the URL of a store restored from the backup."""
    url = client.settings.database_url
    if url.startswith("sqlite"):
        with closing(sqlite3.connect(client.store)) as conn:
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
