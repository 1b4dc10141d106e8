"""A flood of webhooks against a real `handoff serve`, which sweeps as it receives."""

import http.client
import json
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from queue import SimpleQueue
from urllib.parse import urlsplit

from sqlalchemy import bindparam, select

from handoff_sdk.signatures import StandardWebhooks
from handoff_sdk.store import schema
from handoff_sdk.store.database import Store
from handoff_sdk.testing import Sandbox
from tests.benchmarks.measure import Figure
from tests.serving import serve

WEBHOOKS = 10_000
CONNECTIONS = 50
MOST_MEGABYTES = 200

_STORED = select(schema.events.c.id).where(
    schema.events.c.marketplace == "sandbox", schema.events.c.id.in_(bindparam("ids", expanding=True))
)


def figures(database, home, url):
    with Sandbox(home) as box, closing(Store(url)) as store:
        signer = StandardWebhooks(box.webhook_secret)
        with serve(HANDOFF_DATABASE_URL=url) as server:
            began = time.perf_counter()
            stored = _flood(urlsplit(f"{server.url}/webhooks/sandbox"), signer, store)
            seconds = time.perf_counter() - began
            megabytes = _peak_bytes(server) / 1e6
    yield Figure(
        f"{WEBHOOKS:,} webhooks at {CONNECTIONS} connections on {database}",
        f"{stored:,} answered 200 and found stored, in {seconds:.1f} s, {megabytes:.0f} MB at peak",
        f"all, under {MOST_MEGABYTES} MB",
        stored == WEBHOOKS and megabytes < MOST_MEGABYTES,
    )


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


def _peak_bytes(server):
    """Linux's own high-water mark. `getrusage` would include what this process held when it forked."""
    return server.status("VmHWM") * 1024
