"""What is due, as jobs, and what came of them."""

import logging
from collections import Counter
from collections.abc import Callable, Hashable, Iterator
from functools import partial

from handoff_sdk.core.packet import IN_HOUSE
from handoff_sdk.core.records import SweepReport
from handoff_sdk.errors import HandoffError, InvalidSettings, StoreError
from handoff_sdk.runtime import alerts, health
from handoff_sdk.runtime.context import Context
from handoff_sdk.store import tasks
from handoff_sdk.sweeper import delivery, retention, webhooks
from handoff_sdk.sweeper.bulk_poll import BulkPoll
from handoff_sdk.sweeper.scheduler import Job
from handoff_sdk.tasks.advance import advance, wake_if_misscheduled

#: After this many unanswered tasks in a row, a marketplace's others wait for the next pass.
GIVE_UP_AFTER = 3

#: Returns its problems.
_Work = Callable[[], list[str] | None]

log = logging.getLogger("handoff_sdk")


class Pass:
    """Each piece of work is tried at most once in a pass."""

    def __init__(self, ctx: Context, workers: int) -> None:
        self._ctx = ctx
        self._workers = workers
        #: The first error that no job expected, which is usually the store's.
        self.failure: Exception | None = None
        self._tried: set[Hashable] = set()
        self._failed_lanes: set[str] = set()
        self._unanswered: Counter[str] = Counter()
        self._bulk_polls = {name: BulkPoll(ctx, name) for name in ctx.marketplace_names}
        self._advanced: list[str] = []
        self._skipped: list[str] = []
        self._ended: list[str] = []
        self._problems: list[str] = []

    def due(self) -> list[Job]:
        """Most urgent first."""
        jobs: list[Job] = []
        # A fault in listing one kind must not keep back the other.
        for name, listed in (("tasks", self._task_jobs()), ("outcomes", self._delivery_jobs())):
            self._guarded(f"listing {name}", partial(jobs.extend, listed))
        return [job for job in jobs if job.key not in self._tried and job.lane not in self._failed_lanes]

    def chores(self) -> list[Job]:
        """What is best done once the rest has had its say."""
        chores = {"Sending alerts": alerts.send_due, "Purging evidence": retention.purge_evidence}
        return [self._job(name, name, partial(chore, self._ctx)) for name, chore in chores.items()]

    def report(self) -> SweepReport:
        skipped = [
            f"Marketplace {name!r} is not answering; {count} more tasks wait."
            for name, count in Counter(self._skipped).items()
        ]
        problems = list(dict.fromkeys([*self._problems, *skipped]))
        return SweepReport(visited=len(self._advanced), ended=list(self._ended), problems=problems)

    def _task_jobs(self) -> Iterator[Job]:
        ctx = self._ctx
        for name in ctx.marketplace_names:
            health.beat(ctx, name)
            yield self._job(f"Reading the inbox of {name}", f"inbox {name}", partial(self._read_inbox, name))
        webhooks.wake_tasks(ctx)
        with ctx.store.read() as conn:
            due = tasks.due(conn, ctx.clock())
        strangers = set()
        for task in due:
            if task.marketplace in (IN_HOUSE, *ctx.marketplace_names):
                work, lane = partial(self._advance, task), f"tasks {task.marketplace}"
                yield self._job(_job_name(task), lane, work, task_id=task.id, slots=self._workers)
            elif not task.simulated:
                strangers.add(task.marketplace)
        self._problems += [
            f"Tasks on marketplace {name!r} are due, but these settings do not have it. "
            "Left alone, they pay themselves."
            for name in sorted(strangers)
        ]

    def _delivery_jobs(self) -> Iterator[Job]:
        if not self._ctx.app.is_loaded:
            yield self._job("Loading the app", "app", self._load_app, is_users=True)
            return
        for due in delivery.due(self._ctx):
            yield self._job(due.name, due.lane, due.attempt, task_id=due.task_id, is_users=True)

    def _job(
        self,
        name: str,
        lane: str,
        work: _Work,
        *,
        task_id: str | None = None,
        slots: int = 1,
        is_users: bool = False,
    ) -> Job:
        settings = self._ctx.settings
        seconds = settings.handler_timeout_seconds if is_users else settings.sweep_overdue_minutes * 60

        def run() -> None:
            self._tried.add(name)
            self._guarded(lane, work)

        def complain() -> list[str]:
            message = (
                f"{name} has run for over {seconds:g} seconds. It is left running, and other work goes on."
            )
            kind, now = "handler_stuck" if is_users else "sweep_stuck", self._ctx.clock()
            with self._ctx.store.write() as conn:
                alerts.alert(conn, task_id, now, kind, message, about=f"{name} on {now:%Y-%m-%d}")
            return [message]

        on_overdue = partial(self._guarded, "overdue", complain)
        return Job(key=name, lane=lane, slots=slots, run=run, timeout_seconds=seconds, on_overdue=on_overdue)

    def _guarded(self, lane: str, work: _Work) -> None:
        """The lane rests after the store fails, or each of its jobs would wait for a store that is down."""
        if lane in self._failed_lanes:
            return
        try:
            self._problems.extend(work() or ())
        except Exception as error:
            if isinstance(error, StoreError):
                self._failed_lanes.add(lane)
            self.failure = self.failure or error
            log.error("A sweep failed, and will be repeated. %s", self._ctx.explain(error, "A sweep"))

    def _read_inbox(self, marketplace: str) -> list[str]:
        try:
            wake_if_misscheduled(self._ctx, marketplace)
            webhooks.locate_events(self._ctx, marketplace)
            webhooks.read_inbox(self._ctx, marketplace)
        except StoreError:
            raise
        except HandoffError as error:
            # The inbox is only a hint, so polling goes on without it.
            return [self._ctx.sanitize(error)]
        return []

    def _advance(self, task: tasks.Due) -> list[str]:
        name = task.marketplace
        if self._unanswered[name] >= GIVE_UP_AFTER:
            self._skipped.append(name)
            return []
        if name != IN_HOUSE and self._bulk_polls[name].covers(task.id):
            self._tried.discard(_job_name(task))
            return []
        if (done := advance(self._ctx, task.id, workers=self._workers)) is None:
            return []
        self._unanswered[name] = self._unanswered[name] + 1 if done.unreachable else 0
        self._advanced.append(task.id)
        if done.ended:
            self._ended.append(task.id)
        if name != IN_HOUSE:
            health.beat(self._ctx, name, progressed=not done.failed)
        return done.problems

    def _load_app(self) -> list[str]:
        try:
            self._ctx.app.load()
        except InvalidSettings as error:
            log.error("%s", error)
            return [error.message]
        return []


def _job_name(task: tasks.Due) -> str:
    return f"Work on task {task.id}"
