"""One pass over all work that is due."""

from collections import deque
from collections.abc import Callable, Collection, Sequence
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta
from functools import partial

from handoff_sdk.core.records import SweepReport
from handoff_sdk.errors import HandoffError
from handoff_sdk.store import heartbeats, tasks
from handoff_sdk.workflows import receiving
from handoff_sdk.workflows.context import Context
from handoff_sdk.workflows.visiting import Visited, visit

#: After this many unanswered visits in a row, a marketplace's other tasks wait for the next pass.
GIVE_UP_AFTER = 3
# An idle sweeper should not write on every pass.
_HEARTBEAT_EVERY = timedelta(seconds=30)


def sweep(ctx: Context, *, workers: int, only: Collection[str] | None = None) -> SweepReport:
    """Visit each due task once, most urgent first. Each marketplace has its own `workers` threads."""
    passes = [_Pass(ctx, name) for name in (ctx.marketplace_names if only is None else only)]
    _side_by_side([partial(each.run, workers) for each in passes])
    visits = [done for each in passes for done in each.done]
    problems = [problem for done in visits for problem in done.problems]
    problems += [problem for each in passes for problem in each.problems]
    return SweepReport(
        visited=len(visits),
        ended=[done.task_id for done in visits if done.ended],
        problems=list(dict.fromkeys(problems)),
    )


class _Pass:
    """One marketplace's share of a sweep."""

    def __init__(self, ctx: Context, marketplace: str) -> None:
        self._ctx = ctx
        self._marketplace = marketplace
        self._waiting: deque[str] = deque()
        self._unanswered = 0
        self.done: list[Visited] = []
        self.problems: list[str] = []

    def run(self, workers: int) -> None:
        ctx, name = self._ctx, self._marketplace
        try:
            receiving.read_inbox(ctx, name)
        except HandoffError as error:
            # The inbox is only a hint, so polling goes on without it.
            self.problems.append(ctx.quotable(error))
        receiving.wake_tasks(ctx)
        now = ctx.clock()
        with ctx.store.read() as conn:
            due, last_sweep = tasks.due(conn, now), heartbeats.last_sweep(conn, name)
        if last_sweep is None or abs(now - last_sweep) >= _HEARTBEAT_EVERY:
            with ctx.store.write() as conn:
                heartbeats.beat(conn, name, now)
        self._waiting += [task_id for task_id, marketplace, _ in due if marketplace == name]
        _side_by_side([self._work] * min(workers, len(self._waiting)))

        if self._waiting:
            self.problems.append(
                f"Marketplace {name!r} is not answering; {len(self._waiting)} more tasks wait."
            )
        real = {marketplace for _, marketplace, simulated in due if not simulated}
        self.problems += [
            f"Tasks on marketplace {stranger!r} are due, but these settings do not have it. "
            "Left alone, they pay themselves."
            for stranger in sorted(real.difference(ctx.marketplace_names))
        ]

    def _work(self) -> None:
        while self._unanswered < GIVE_UP_AFTER:
            try:
                task_id = self._waiting.popleft()
            except IndexError:
                return
            if (done := visit(self._ctx, task_id)) is not None:
                self.done.append(done)
                self._unanswered = self._unanswered + 1 if done.unreachable else 0


def _side_by_side(jobs: Sequence[Callable[[], None]]) -> None:
    if len(jobs) == 1:
        jobs[0]()
    elif jobs:
        with ThreadPoolExecutor(len(jobs), thread_name_prefix="handoff-sweep") as pool:
            for running in [pool.submit(job) for job in jobs]:
                running.result()
