"""One pass over all work that is due."""

from collections import deque
from collections.abc import Callable
from datetime import timedelta
from functools import partial

from handoff_sdk.core.packet import IN_HOUSE
from handoff_sdk.core.records import SweepReport
from handoff_sdk.errors import HandoffError, StoreError
from handoff_sdk.runtime import alerts
from handoff_sdk.runtime.concurrency import run_concurrently
from handoff_sdk.runtime.context import Context
from handoff_sdk.store import heartbeats, tasks
from handoff_sdk.sweeper import delivery, retention, webhooks
from handoff_sdk.tasks.advance import Advanced, advance

#: After this many unanswered tasks in a row, a marketplace's other tasks wait for the next pass.
GIVE_UP_AFTER = 3
# An idle sweeper should not write on every pass.
_HEARTBEAT_EVERY = timedelta(seconds=30)


Part = Callable[[], SweepReport]


def sweep(ctx: Context, *, workers: int) -> SweepReport:
    """Visit each due task once, most urgent first, and then tell whoever should hear."""
    at_once = 1 if workers == 1 else None
    try:
        reports = run_concurrently(marketplace_parts(ctx, workers), at_once=at_once)
    except StoreError:
        # The fault may be in one row, and must not keep back every alert and outcome.
        run_concurrently(later_parts(ctx), at_once=at_once)
        raise
    reports += run_concurrently(later_parts(ctx), at_once=at_once)
    return SweepReport(
        visited=sum(report.visited for report in reports),
        ended=[task_id for report in reports for task_id in report.ended],
        problems=list(dict.fromkeys(problem for report in reports for problem in report.problems)),
    )


def marketplace_parts(ctx: Context, workers: int) -> list[Part]:
    """Each marketplace has its own `workers` threads, so that one that is down stalls no other."""

    def part(name: str) -> SweepReport:
        return _Pass(ctx, name, workers).run()

    return [*(partial(part, name) for name in ctx.marketplace_names), partial(_sweep_in_house, ctx)]


def _sweep_in_house(ctx: Context) -> SweepReport:
    with ctx.store.read() as conn:
        due = [task_id for task_id, marketplace, _ in tasks.due(conn, ctx.clock()) if marketplace == IN_HOUSE]
    ended = [task_id for task_id in due if (done := advance(ctx, task_id)) and done.ended]
    return SweepReport(visited=len(due), ended=ended)


def later_parts(ctx: Context) -> list[Part]:
    """What follows from judging, and must never hold it up."""

    def part(chore: Callable[[Context], list[str]]) -> SweepReport:
        return SweepReport(problems=chore(ctx))

    return [
        partial(part, chore)
        for chore in (alerts.send_due, delivery.deliver_due, delivery.resume_due, retention.purge_evidence)
    ]


class _Pass:
    """One marketplace's share of a sweep."""

    def __init__(self, ctx: Context, marketplace: str, workers: int) -> None:
        self._ctx = ctx
        self._workers = workers
        self._marketplace = marketplace
        self._waiting: deque[str] = deque()
        self._unanswered = 0
        self._done: list[Advanced] = []
        self._problems: list[str] = []

    def run(self) -> SweepReport:
        ctx, name = self._ctx, self._marketplace
        try:
            webhooks.read_inbox(ctx, name)
        except HandoffError as error:
            # The inbox is only a hint, so polling goes on without it.
            self._problems.append(ctx.sanitize(error))
        webhooks.wake_tasks(ctx)
        now = ctx.clock()
        with ctx.store.read() as conn:
            due, last_sweep = tasks.due(conn, now), heartbeats.last_sweep(conn, name)
        if last_sweep is None or abs(now - last_sweep) >= _HEARTBEAT_EVERY:
            with ctx.store.write() as conn:
                heartbeats.beat(conn, name, now)
        self._waiting += [task_id for task_id, marketplace, _ in due if marketplace == name]
        run_concurrently([self._work] * min(self._workers, len(self._waiting)))

        if self._waiting:
            self._problems.append(
                f"Marketplace {name!r} is not answering; {len(self._waiting)} more tasks wait."
            )
        real = {marketplace for _, marketplace, simulated in due if not simulated}
        self._problems += [
            f"Tasks on marketplace {stranger!r} are due, but these settings do not have it. "
            "Left alone, they pay themselves."
            for stranger in sorted(real.difference(ctx.marketplace_names, [IN_HOUSE]))
        ]
        return SweepReport(
            visited=len(self._done),
            ended=[done.task_id for done in self._done if done.ended],
            problems=[*(problem for done in self._done for problem in done.problems), *self._problems],
        )

    def _work(self) -> None:
        while self._unanswered < GIVE_UP_AFTER:
            try:
                task_id = self._waiting.popleft()
            except IndexError:
                return
            if (done := advance(self._ctx, task_id, workers=self._workers)) is not None:
                self._done.append(done)
                self._unanswered = self._unanswered + 1 if done.unreachable else 0
