"""What a real `handoff serve --api` adds to a post, and what its open long polls hold."""

import http.client
import itertools
import json
import os
import resource
import select
import time
from contextlib import ExitStack, closing, suppress
from functools import partial
from pathlib import Path
from unittest.mock import patch
from urllib.parse import urlsplit

from handoff_sdk import HandoffClient
from handoff_sdk.testing import Sandbox
from tests.benchmarks import shop
from tests.benchmarks.measure import Figure, interleaved, ratio
from tests.serving import serve
from tests.support import packet

ROUNDS = 200
FEW, MANY = 10, 1000
#: Threads and connections come and go with each look at the store.
SLACK = 5
_UNLIMITED = "api_burst = 1_000_000"
# The local client has none, and on the sandbox each sweep would visit every task posted so far.
_NO_SWEEPER = """
import contextlib, logging, handoff_sdk
logging.disable(logging.WARNING)
handoff_sdk.HandoffClient.sweeping = lambda client: contextlib.nullcontext()
"""
_numbers = itertools.count()


def figures(database, home, url):
    _, most_files = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (most_files, most_files))
    with (
        patch.dict(os.environ, HANDOFF_DATABASE_URL=url),
        Sandbox(home, now=shop.NOW, settings=_UNLIMITED),
        HandoffClient(shop.KEY) as local,
        serve("--api", prelude=_NO_SWEEPER) as server,
    ):
        shop.allow_spending(local)
        token = local.tokens.create(shop.KEY, name="bench").token
        with HandoffClient(url=server.url, token=token) as remote:
            seconds = interleaved(ROUNDS, partial(_post, remote), partial(_post, local))
        yield ratio(f"A post through the gateway on {database}, against a local one", *seconds, at_most=1.5)
        few, many = (_held_by_polls(count, server, token, local, url) for count in (FEW, MANY))
    yield Figure(
        f"{MANY:,} open long polls on {database}, against {FEW}",
        f"{many[0]} threads against {few[0]}, and {many[1]} connections to the store against {few[1]}",
        f"at most {SLACK} more of each",
        all(ours <= theirs + SLACK for ours, theirs in zip(many, few, strict=True)),
    )


def _post(client):
    task = client.post(packet(goal=f"Confirm that bakery {next(_numbers)} still trades"))
    if task.replayed or task.status != "open":
        raise RuntimeError("Only a post that publishes may be timed.")
    return task


def _held_by_polls(count, server, token, local, url):
    """The most threads and connections seen while they are all open. Half await a task, and half an event."""
    task, address, cursor = _post(local), urlsplit(server.url), None
    while events := local.events(after=cursor, limit=1000):
        cursor = events[-1].cursor
    paths = itertools.cycle([f"/v1/tasks/{task.id}?wait=60", f"/v1/events?after={cursor}&wait=60"])
    with ExitStack() as stack:
        polls, answered = [], select.poll()
        for path in [*itertools.islice(paths, count), f"/v1/tasks/{task.id}?wait=1"]:
            poll = stack.enter_context(closing(http.client.HTTPConnection(address.netloc, timeout=60)))
            poll.request("GET", path, headers={"Authorization": f"Bearer {token}"})
            polls.append(poll)
        # Requests are taken in turn, so once the last has run out, the others are all waiting.
        polls.pop().getresponse().read()
        samples = []
        for _ in range(200):
            samples.append((server.status("Threads"), _store_connections(server, url)))
            time.sleep(0.01)
        for poll in polls:
            answered.register(poll.sock, select.POLLIN)
        if answered.poll(0):
            raise RuntimeError("A poll was answered before anything happened.")
        local.cancel(task.id)
        for poll in polls:
            reply = json.load(poll.getresponse())
            if not (reply.get("outcome") or reply.get("events")):
                raise RuntimeError(f"A poll did not hear that its task had ended: {reply}")
    return [max(each) for each in zip(*samples, strict=True)]


def _store_connections(server, url):
    """How many times the process has SQLite's file open, or a socket to PostgreSQL's port."""
    store, process = urlsplit(url), Path(f"/proc/{server.process.pid}")
    names = {store.path[1:]}
    if store.port:
        sockets = map(str.split, (process / "net/tcp").read_text().splitlines())
        names = {f"socket:[{row[9]}]" for row in sockets if row[2].endswith(f":{store.port:04X}")}
    count = 0
    for descriptor in (process / "fd").iterdir():
        with suppress(FileNotFoundError):
            count += str(descriptor.readlink()) in names
    if not count:
        raise RuntimeError("The server's connections to the store were not found.")
    return count
