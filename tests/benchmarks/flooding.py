"""A flood of webhooks against a real `handoff serve`, which sweeps as it receives."""

import http.client
import json
import os
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path
from queue import SimpleQueue
from urllib.parse import urlsplit

from sqlalchemy import bindparam, select

from handoff_sdk.signatures import StandardWebhooks
from handoff_sdk.store import schema
from handoff_sdk.store.database import Store
from handoff_sdk.testing import Sandbox
from tests.benchmarks.measure import Figure

WEBHOOKS = 10_000
CONNECTIONS = 50
MOST_MEGABYTES = 200

_STORED = select(schema.events.c.id).where(
    schema.events.c.marketplace == "sandbox", schema.events.c.id.in_(bindparam("ids", expanding=True))
)


def figures(database, home, url):
    with Sandbox(home) as box, closing(Store(url)) as store:
        signer = StandardWebhooks(box.webhook_secret)
        serve = [sys.executable, "-m", "handoff_sdk", "serve", "--host", "127.0.0.1", "--port", "0", "--json"]
        env = os.environ | {"HANDOFF_DATABASE_URL": url}
        with subprocess.Popen(serve, env=env, stdout=subprocess.PIPE, text=True) as server:
            try:
                address = urlsplit(_announcement(server.stdout)["webhook_urls"]["sandbox"])
                began = time.perf_counter()
                stored = _flood(address, signer, store)
                seconds = time.perf_counter() - began
                megabytes = _peak_bytes(server.pid) / 1e6
            finally:
                server.terminate()
    yield Figure(
        f"{WEBHOOKS:,} webhooks at {CONNECTIONS} connections on {database}",
        f"{stored:,} answered 200 and found stored, in {seconds:.1f} s, {megabytes:.0f} MB at peak",
        f"all, under {MOST_MEGABYTES} MB",
        stored == WEBHOOKS and megabytes < MOST_MEGABYTES,
    )


def _announcement(output):
    lines = ""
    for line in output:
        lines += line
        if line.rstrip().endswith("}") and not line.startswith(" "):
            break
    return json.loads(lines)


def _flood(address, signer, store):
    """How many were answered 200 and were in the store at the first look after their answer."""
    answered = SimpleQueue()

    def send(first):
        with closing(http.client.HTTPConnection(address.hostname, address.port, timeout=90)) as connection:
            for number in range(first, WEBHOOKS, CONNECTIONS):
                event_id = f"evt_{number}"
                body = json.dumps({"listing_id": f"listing_{number}", "note": "x" * 980}).encode()
                connection.request("POST", address.path, body, signer.sign(event_id, body))
                response = connection.getresponse()
                response.read()
                answered.put(event_id if response.status == 200 else None)

    with store.read() as conn, ThreadPoolExecutor(CONNECTIONS) as pool:
        senders = [pool.submit(send, first) for first in range(CONNECTIONS)]
        seen = stored = 0
        while seen < WEBHOOKS:
            ids = [answered.get(timeout=120), *(answered.get() for _ in range(answered.qsize()))]
            seen += len(ids)
            stored += len(conn.execute(_STORED, {"ids": ids}).all())
        for sender in senders:
            sender.result()
    return stored


def _peak_bytes(pid):
    """Linux's own high-water mark. `getrusage` would include what this process held when it forked."""
    status = dict(line.split(":", 1) for line in Path(f"/proc/{pid}/status").read_text().splitlines())
    return int(status["VmHWM"].split()[0]) * 1024
