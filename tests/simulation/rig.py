"""The real client, store, transport and sandbox, wired so that a story can step in between any two steps."""

import logging
import random
import sqlite3
import tempfile
from collections import namedtuple
from contextlib import ExitStack, closing, contextmanager
from dataclasses import replace
from functools import partial
from pathlib import Path
from unittest.mock import patch

import httpx
from sqlalchemy import event

from handoff_sdk import HandoffClient
from handoff_sdk.adapters.sandbox import SandboxAdapter
from handoff_sdk.alerts import Broadcast
from handoff_sdk.core.clock import system_clock
from handoff_sdk.core.settings import Settings
from handoff_sdk.judging import verdicts
from handoff_sdk.runtime import alerts
from handoff_sdk.sandbox import SandboxMarket
from handoff_sdk.store.database import Store
from tests.spans import tracing

MEMORY = Path("/dev/shm")
#: Tracing is slow, so only some seeds have it.
_TRACED_EVERY = 4
_CHANNEL = namedtuple("Channel", "id")("pager")


class Rig:
    """What seeds share for speed: one engine, with its compiled statements, and two databases to empty."""

    def __enter__(self):
        with ExitStack() as stack:
            folder = tempfile.TemporaryDirectory(dir=MEMORY if MEMORY.is_dir() else None)
            home = Path(stack.enter_context(folder))
            self.settings = {
                policy: Settings.from_mapping({"home": str(home), "undecided": policy}, home)
                for policy in ("pay", "reject")
            }
            self.chaos = None
            # There is one thread, so waiting for a lock would be waiting for ever.
            stack.enter_context(patch("handoff_sdk.store.database.BUSY_SECONDS", 0))
            self.engine = stack.enter_context(
                closing(Store(self.settings["pay"].database_url, durable=False))
            )._open()
            event.listen(self.engine, "do_execute", self._before_statement)
            self.market = stack.enter_context(closing(SandboxMarket(home, system_clock, durable=False)))
            self.market.listings()  # The first use makes the books.
            self._databases = [_with_template(stack, home / name) for name in ("handoff.db", "sandbox.db")]
            #: The model's own way into the store, past all of the product's queries.
            self.sql = self._databases[0][0]
            self._stack = stack.pop_all()
        return self

    def __exit__(self, *exc_info):
        self._stack.close()

    @contextmanager
    def emptied(self, seed, chaos, *, hear, page):
        """Empty databases, and seeded ids and jitter. Logs and spans go to `hear`, and sent"""
        """alerts to `page`."""
        for live, template in self._databases:
            template.backup(live)
        self.chaos, self.market.clock = chaos, chaos.now
        self.market.faults.clear()
        # The signer is made once, and would keep an earlier seed's clock.
        vars(self.market).pop("_signer", None)
        ids, log, jitter = random.Random(f"ids {seed}"), logging.getLogger("handoff_sdk"), random.getstate()
        with ExitStack() as stack:
            stack.callback(random.setstate, jitter)
            random.seed(seed)
            stack.enter_context(patch("secrets.token_hex", lambda size: ids.randbytes(size).hex()))
            stack.enter_context(patch.multiple(log, handlers=[_Listener(hear)], propagate=False))
            stack.enter_context(patch.object(alerts, "channels_of", lambda urls: [_CHANNEL]))
            stack.enter_context(patch.object(Broadcast, "send", lambda _, to, *words: page(*words) or {}))
            # In this thread, so that a check can kill its process. One that hangs raises the time-out itself.
            stack.enter_context(patch.object(verdicts, "within", lambda seconds, work: work()))
            stack.callback(log.setLevel, log.level)
            log.setLevel(logging.DEBUG)
            if seed % _TRACED_EVERY == 0:
                stack.enter_context(tracing(lambda span: hear(_words_of(span))))
            yield

    def start_process(self, clock, lease_clock, *, undecided, **terms):
        """A client that shares nothing with the others but the store and the marketplace."""
        settings, chaos = self.settings[undecided], self.chaos
        account = settings.account("sandbox", clock=clock, sleep=chaos.sleep)
        adapter = SandboxAdapter(account, market=self.market)
        adapter.terms = replace(adapter.terms, **terms)
        http = adapter._http._client
        http._transport = _Wire(http._transport, chaos)
        store = _Store(settings.database_url, self.engine, chaos, lease_clock)
        with patch("handoff_sdk.service.local.Store", lambda url: store):
            client = HandoffClient(config=settings, marketplaces={"sandbox": adapter}, clock=clock)
        leases = client._ctx.leases

        def renew_now(renew):
            # Through a store of its own, since the process may be stopped while it holds its turn to write.
            own = _Store(settings.database_url, self.engine, chaos, lease_clock)
            with chaos.call(rivalry=0), Store.write(own) as conn:
                renew(conn, leases.new(conn).until)

        # The renewing thread follows real time. Without it, a pause here is one of the whole process.
        leases.renewing = lambda renew: chaos.renewing(partial(renew_now, renew))
        # So does the timer that saves the counts of refused webhooks.
        client._ctx.webhook_refusals._start_timer = lambda seconds: None
        return client

    def _before_statement(self, cursor, *_):
        # SQLite itself says whether a lock is held, so a lock that is taken out opens a gap.
        if not cursor.connection.in_transaction:
            self.chaos.between_statements()


class _Store(Store):
    def __init__(self, url, engine, chaos, lease_clock):
        super().__init__(url)
        self._engine, self._chaos, self._lease_clock = engine, chaos, lease_clock

    def lease_time(self, conn, clock):
        return self._lease_clock()

    @contextmanager
    def write(self):
        with super().write() as conn:
            yield conn
            self._chaos.before_commit()
        self._chaos.after_commit()


class _Wire(httpx.BaseTransport):
    def __init__(self, api, chaos):
        self._api, self._chaos = api, chaos

    def handle_request(self, request):
        return self._chaos.carry(request, self._api.handle_request)


class _Listener(logging.Handler):
    def __init__(self, hear):
        super().__init__()
        self._hear = hear

    def emit(self, record):
        self._hear(self.format(record))


def _with_template(stack, path):
    live, template = (stack.enter_context(closing(sqlite3.connect(name))) for name in (path, ":memory:"))
    live.execute("PRAGMA synchronous = OFF")
    live.execute("PRAGMA journal_mode = TRUNCATE")
    live.backup(template)
    return live, template


def _words_of(span):
    events = [dict(event.attributes) for event in span.events]
    return repr((span.name, dict(span.attributes), events, span.status.description))
