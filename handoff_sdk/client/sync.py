"""The client."""

import time
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from datetime import timedelta
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Self, TypeVar, get_args, overload

from handoff_sdk.admin import agents, doctor, escalations
from handoff_sdk.admin.metrics import metrics
from handoff_sdk.client.finance import Finance
from handoff_sdk.client.reviews import Review
from handoff_sdk.client.users import Users
from handoff_sdk.client.wiring import build_context, load_app
from handoff_sdk.core.clock import Clock
from handoff_sdk.core.dossier import Dossier
from handoff_sdk.core.marketplace import Diagnosis, Marketplace
from handoff_sdk.core.packet import Handoff
from handoff_sdk.core.records import (
    Judgement,
    Outcome,
    PausedRun,
    Preview,
    Spend,
    SuspendedAgent,
    SweepReport,
    Task,
    TaskStatus,
    WebhookReceipt,
)
from handoff_sdk.core.settings import Settings, check_key_name
from handoff_sdk.errors import InvalidInput, WaitTimeout
from handoff_sdk.escalation.records import ClimbNote, EscalationReport
from handoff_sdk.finance import caps
from handoff_sdk.runtime import alerts, health
from handoff_sdk.store import evidence, tasks
from handoff_sdk.sweeper import delivery, sweep, webhooks
from handoff_sdk.sweeper.background import Sweeper
from handoff_sdk.tasks import advance, checks, idempotency, post, preview, publish, queries, reviews
from handoff_sdk.tasks.queries import task_view

if TYPE_CHECKING:
    from starlette.types import ASGIApp

_WAIT_STEP_SECONDS = 0.5

OutcomeHandler = TypeVar("OutcomeHandler", bound=Callable[[Outcome], object])
Resumer = TypeVar("Resumer", bound=Callable[[PausedRun], object])
CheckFunction = TypeVar("CheckFunction", bound=Callable[..., object])


class HandoffClient:
    """Hands tasks to people, within the caps of one key. Safe to share between threads.

    `config` is a settings file or loaded `Settings`; without it, the usual places are tried. `marketplaces`
    supplies ready-made adapters by name. `clock` and `sleep` let tests take the waiting out.
    """

    def __init__(
        self,
        key: str | None = None,
        *,
        config: str | Path | Settings | None = None,
        marketplaces: Mapping[str, Marketplace] | None = None,
        clock: Clock | None = None,
        sleep: Callable[[float], None] = time.sleep,
    ) -> None:
        self.settings = config if isinstance(config, Settings) else Settings.load(config)
        self.key = check_key_name(self.settings.key if key is None else key)
        self._ctx = build_context(self.settings, marketplaces=marketplaces or {}, clock=clock, sleep=sleep)
        self.finance = Finance(self._ctx)
        self.users = Users(self._ctx)
        #: The time that deadlines are measured against. A sandbox can move it.
        self.clock = self._ctx.clock
        if self.settings.app is not None:
            self._ctx.app.loader = partial(load_app, self, self._ctx)

    @property
    def marketplace(self) -> str:
        """The name of the marketplace that this key buys on."""
        return self.settings.marketplace_for(self.key)

    @property
    def store(self) -> str:
        """Where the store is, with nothing secret in it."""
        return self._ctx.store.name

    def preview(self, packet: object) -> Preview:
        """The listing, redactions, quote and warnings. Nothing is held or published."""
        return preview.preview(self._ctx, Handoff.coerce(packet), self.key)

    def check(self, packet: object, *, text: str = "", files: Iterable[str | Path] = ()) -> Judgement:
        """Judge a note and local files as if the packet had just been posted. Nothing is spent."""
        return checks.try_checks(self._ctx, Handoff.coerce(packet), text, files)

    @overload
    def custom_check(self, name: str | None = None) -> Callable[[CheckFunction], CheckFunction]: ...
    @overload
    def custom_check(self, name: CheckFunction) -> CheckFunction: ...
    def custom_check(self, name: object = None) -> object:
        """A decorator: `checks.Custom(name=...)` runs the function. With no name, its own is used.

        It may be sync or async, takes the evidence, and returns a verdict or (verdict, reason[, values]).
        """
        return checks.register_check(self._ctx.app, name)

    def post(
        self, packet: object, *, idempotency_key: str | None = None, retry_of: str | None = None
    ) -> Task:
        """Hold the money and publish. Repeating the call returns the same task and buys nothing.

        A task that comes back as `posting` is held but not yet confirmed; sweeps carry on with it.
        """
        task = post.post(
            self._ctx, Handoff.coerce(packet), self.key, idempotency_key=idempotency_key, retry_of=retry_of
        )
        return health.warn_if_unswept(self._ctx, task)

    def get(self, task_id: str) -> Task:
        """The task as stored. The marketplace is not asked."""
        with self._ctx.store.read() as conn:
            return task_view(tasks.get(conn, task_id))

    def dossier(self, task_id: str) -> Dossier:
        """The task with its timeline, its submissions so far and its ledger entries."""
        return queries.dossier(self._ctx, task_id)

    def find(self, idempotency_key: str) -> Task | None:
        """The task that this idempotency key bought, if any."""
        return idempotency.find(self._ctx, self.key, idempotency_key)

    def tasks(
        self, *, status: TaskStatus | None = None, key: str | None = None, limit: int = 100
    ) -> list[Task]:
        """The latest tasks of every key, or of one, newest first."""
        if status is not None and status not in get_args(TaskStatus):
            raise InvalidInput(f"{status!r} is not a status. Use one of: {', '.join(get_args(TaskStatus))}.")
        if not 1 <= limit <= 1_000_000:
            raise InvalidInput("limit must be from 1 to 1,000,000.")
        with self._ctx.store.read() as conn:
            rows = tasks.latest(
                conn, key=key and check_key_name(key), statuses=[status] if status else [], limit=limit
            )
        return [task_view(row) for row in rows]

    def wait(self, task_id: str, *, timeout: float | timedelta | None = None) -> Outcome:
        """Follow the task until it ends. `WaitTimeout` leaves it running."""
        give_up_at = give_up_time(timeout)
        while (outcome := self._step(task_id)) is None:
            time.sleep(next_pause(task_id, give_up_at))
        return outcome

    def cancel(self, task_id: str) -> Task:
        """Take no more work. Work already sent is still judged and paid. Cancelling twice is harmless."""
        advance.cancel(self._ctx, task_id)
        return self.get(task_id)

    def resolve(self, task_id: str, *, listing_id: str | None = None, not_posted: bool = False) -> Task:
        """Say what became of a task whose create was never answered."""
        if bool(listing_id) == not_posted:
            raise InvalidInput("Give either the listing's id or say that it was not posted.")
        publish.resolve(self._ctx, task_id, listing_id or None)
        return self.get(task_id)

    def reviews(self) -> list[Review]:
        """What a person must decide, least time left first."""
        return [Review._of(item, self._ctx) for item in reviews.queue(self._ctx)]

    def evidence(self, sha256: str) -> bytes:
        """The content of a worker's file. It is a stranger's: do not run it or serve it as a page."""
        with self._ctx.store.read() as conn:
            return evidence.content(conn, sha256)

    def spend(self, key: str | None = None, *, month: str | None = None) -> Spend:
        """A key's caps and how much of them is used, this month or in `month` (YYYY-MM)."""
        return caps.spend(self._ctx, self.key if key is None else key, month)

    def escalations(self, *, month: str | None = None, key: str | None = None) -> EscalationReport:
        """Why agents got stuck and what resolved it, for every key or one, this month or in `month`."""
        return escalations.report(self._ctx, self.key, key, month)

    def suspended_agents(self) -> list[SuspendedAgent]:
        """Those that an `ErrorRateMonitor` has stopped."""
        return agents.suspended(self._ctx)

    def resume_agent(self, name: str) -> bool:
        """Let an agent work again, and clear its recent results. Returns whether it was suspended."""
        return agents.resume(self._ctx, name)

    def _record_climb(self, note: ClimbNote) -> None:
        """Keep a climb for `escalations`. A `Ladder` calls this itself."""
        escalations.record(self._ctx, self.key, note)

    def receive_webhook(self, marketplace: str, body: bytes, headers: Mapping[str, str]) -> WebhookReceipt:
        """Verify the raw bytes and store the event. Never raises: answer with the receipt's `status_code`."""
        return webhooks.receive(self._ctx, marketplace, body, headers)

    def asgi_app(self) -> "ASGIApp":
        """A mountable app: `receive_webhook` at POST /webhooks/{marketplace}, /answer and /healthz."""
        from handoff_sdk.server.app import receiver_app

        return receiver_app(self._ctx)

    @overload
    def on_outcome(self, handler: OutcomeHandler, /, *, key: str | None = None) -> OutcomeHandler: ...
    @overload
    def on_outcome(self, /, *, key: str | None = None) -> Callable[[OutcomeHandler], OutcomeHandler]: ...
    def on_outcome(self, handler: OutcomeHandler | None = None, /, *, key: str | None = None) -> object:
        """A decorator: sweeps give the function each outcome, of every key or of one, until it returns.

        It may be sync or async, and may see an outcome twice, with the same `id`.
        """
        if handler is None:
            return partial(self.on_outcome, key=key)
        self._ctx.app.handlers.append((handler, key and check_key_name(key)))
        return handler

    def pause(self, resumer: str, run_id: str, calls: Mapping[str, str]) -> None:
        """Record that a run waits on tasks, given as `{call_id: task_id}`. Repeating it is harmless."""
        delivery.pause(self._ctx, resumer, run_id, calls)

    def on_resume(self, resumer: str, *, together: bool = False) -> Callable[[Resumer], Resumer]:
        """A decorator: sweeps give the function each paused run that has an answer, until it returns.

        With `together`, only once all the run's calls have one. After a crash it can see a run twice.
        """

        def register(function: Resumer) -> Resumer:
            self._ctx.app.resumers[resumer] = (function, together)
            return function

        return register

    def sweep(self, *, workers: int = 4) -> SweepReport:
        """One pass over all work that is due: poll, expire, decide, settle and recover."""
        if workers < 1:
            raise InvalidInput("workers must be at least 1.")
        return sweep.sweep(self._ctx, workers=workers)

    @contextmanager
    def sweeping(self, *, every: float | timedelta = 2.0) -> Iterator[None]:
        """Sweep in the background until the block ends."""
        sweeper = Sweeper(self._ctx, seconds(every))
        try:
            yield
        finally:
            sweeper.stop()

    def send_alerts(self) -> list[str]:
        """Send the alerts that wait, without a sweep. Returns the problems; a later call tries again."""
        return alerts.send_due(self._ctx)

    def doctor(self) -> list[Diagnosis]:
        """Check the store and every marketplace in the settings, and say what to fix. Nothing is spent."""
        return doctor.diagnose(self._ctx, self.key)

    def metrics(self) -> str:
        """Figures in Prometheus's text format. They name keys and spend: keep them off the internet."""
        return metrics(self._ctx)

    def register_webhook(self, marketplace: str | None = None, url: str | None = None) -> str:
        """Have events sent to `url`, or to `public_url`'s receiver. Returns their secret, unstored."""
        return webhooks.register_webhook(self._ctx, marketplace or self.marketplace, url)

    def close(self) -> None:
        self._ctx.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exc_info: object) -> None:
        self.close()

    def _step(self, task_id: str) -> Outcome | None:
        task = self.get(task_id)
        if task.outcome is not None:
            return task.outcome
        webhooks.wake_tasks(self._ctx)
        advance.advance_if_ours(self._ctx, task_id, task.marketplace)
        return self.get(task_id).outcome


def seconds(duration: float | timedelta) -> float:
    value = duration.total_seconds() if isinstance(duration, timedelta) else duration
    if not value >= 0:
        raise InvalidInput("A duration must be zero seconds or more.")
    return value


def give_up_time(timeout: float | timedelta | None) -> float:
    return float("inf") if timeout is None else time.monotonic() + seconds(timeout)


def next_pause(task_id: str, give_up_at: float) -> float:
    left = give_up_at - time.monotonic()
    if left <= 0:
        raise WaitTimeout(f"Task {task_id} has not ended yet, and carries on.", task_id=task_id)
    return min(left, _WAIT_STEP_SECONDS)
