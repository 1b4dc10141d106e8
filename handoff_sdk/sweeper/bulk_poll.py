"""Polling many quiet tasks with one request, where the marketplace can list those that have work."""

import logging
import random
import threading
from functools import cached_property
from math import ceil

from handoff_sdk.core.marketplace import ListsWaitingWork
from handoff_sdk.runtime.context import Context
from handoff_sdk.store import tasks

#: With no more quiet tasks than this, each is simply read.
FEW_TASKS = 10
#: This share is read all the same, to find what the list does not show, such as a suspension.
SAMPLED_SHARE = 0.02
#: A task waits only so long for a slow list, since it holds a thread that urgent work may need.
LIST_SECONDS = 1.5

log = logging.getLogger("handoff_sdk")


class BulkPoll:
    """At most one in a pass. It puts tasks off by one poll, so without it they are read as usual."""

    def __init__(self, ctx: Context, marketplace: str) -> None:
        self._ctx = ctx
        self._marketplace = marketplace
        self._lock = threading.Lock()
        self._postponed: set[str] | None = None

    def covers(self, task_id: str) -> bool:
        """Whether this due task need not be read. True only once, since an event may wake it again."""
        # Before the lock, so that no decision waits for the list.
        if task_id not in self._quiet:
            return False
        if not self._lock.acquire(timeout=LIST_SECONDS):
            return False
        try:
            if self._postponed is None:
                self._postponed = set()
                self._postponed = self._poll()
            is_covered = task_id in self._postponed
            self._postponed.discard(task_id)
        finally:
            self._lock.release()
        return is_covered

    @cached_property
    def _quiet(self) -> dict[str, tasks.Quiet]:
        try:
            market = self._ctx.marketplace(self._marketplace)
        except Exception:
            # Each task meets this too, and raises the alert.
            return {}
        if not isinstance(market, ListsWaitingWork):
            return {}
        with self._ctx.store.read() as conn:
            quiet = tasks.quiet(conn, self._marketplace, self._ctx.clock() + market.terms.poll_every)
        return {task.id: task for task in quiet} if len(quiet) > FEW_TASKS else {}

    def _poll(self) -> set[str]:
        ctx, now = self._ctx, self._ctx.clock()
        market = ctx.marketplace(self._marketplace)
        try:
            with_work = market.listings_with_work() if isinstance(market, ListsWaitingWork) else None
        except Exception as error:
            log.warning("Each task on %s is read singly. %s", self._marketplace, ctx.explain(error, "A poll"))
            return set()
        if with_work is None:
            return set()
        idle = [task for task in self._quiet.values() if task.listing_id not in with_work]
        due = [task.id for task in idle if task.next_action_at <= now]
        # Seeded, so that a run can be repeated.
        sample = random.Random(now.isoformat()).sample(due, ceil(len(due) * SAMPLED_SHARE))
        # Those not yet due are put off too, so that one request goes on serving them all.
        with ctx.store.write() as conn:
            tasks.postpone(conn, {task.id for task in idle}.difference(sample), now + market.terms.poll_every)
        return set(due).difference(sample)
