"""One pass over all work that is due."""

from collections import defaultdict, deque
from collections.abc import Collection
from concurrent.futures import ThreadPoolExecutor

from handoff_sdk.core.records import SweepReport
from handoff_sdk.store import tasks
from handoff_sdk.workflows import receiving
from handoff_sdk.workflows.context import Context
from handoff_sdk.workflows.visiting import Visited, visit

#: After this many unanswered visits in a row, a marketplace's other tasks wait for the next pass.
GIVE_UP_AFTER = 3


def sweep(ctx: Context, *, workers: int, only: Collection[str] | None = None) -> SweepReport:
    """Visit each due task once, most urgent first. Each marketplace has its own `workers` threads."""
    receiving.wake_tasks(ctx)
    queues: defaultdict[str, _Queue] = defaultdict(_Queue)
    strangers = set()
    with ctx.store.read() as conn:
        for task_id, marketplace, simulated in tasks.due(conn, ctx.clock()):
            if marketplace not in ctx.marketplace_names:
                if not simulated:
                    strangers.add(marketplace)
            elif only is None or marketplace in only:
                queues[marketplace].waiting.append(task_id)

    lanes = [queue for queue in queues.values() for _ in range(min(workers, len(queue.waiting)))]
    if len(lanes) > 1:
        with ThreadPoolExecutor(len(lanes), thread_name_prefix="handoff-sweep") as pool:
            list(pool.map(lambda queue: queue.work(ctx), lanes))
    elif lanes:
        lanes[0].work(ctx)

    visits = [done for queue in queues.values() for done in queue.done]
    problems = [problem for done in visits for problem in done.problems]
    problems += [
        f"Marketplace {name!r} is not answering; {len(queue.waiting)} more of its tasks are waiting."
        for name, queue in queues.items()
        if queue.waiting
    ]
    problems += [
        f"Tasks on marketplace {name!r} are due, but these settings do not have it. "
        "Left alone, they pay themselves."
        for name in sorted(strangers)
    ]
    return SweepReport(
        visited=len(visits), ended=[done.task_id for done in visits if done.ended], problems=problems
    )


class _Queue:
    """One marketplace's due tasks, shared by its threads."""

    def __init__(self) -> None:
        self.waiting: deque[str] = deque()
        self.done: list[Visited] = []
        self._unanswered = 0

    def work(self, ctx: Context) -> None:
        while self._unanswered < GIVE_UP_AFTER:
            try:
                task_id = self.waiting.popleft()
            except IndexError:
                return
            if (done := visit(ctx, task_id)) is not None:
                self.done.append(done)
                self._unanswered = self._unanswered + 1 if done.unreachable else 0
