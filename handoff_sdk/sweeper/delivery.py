"""Handing outcomes to the user's handlers and paused runs. Each waits in the store until it is taken."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from functools import partial

from sqlalchemy import RowMapping

from handoff_sdk.core.records import PausedRun
from handoff_sdk.errors import InvalidInput
from handoff_sdk.runtime import health
from handoff_sdk.runtime.alerts import alert
from handoff_sdk.runtime.context import Context
from handoff_sdk.runtime.outbox import FAILURES, attempt
from handoff_sdk.store import deliveries, heartbeats, tasks, waits
from handoff_sdk.store.queues import Queue

FAILURES_BEFORE_ALERT = 5
#: In UTF-8, so that the three fit in one entry of a PostgreSQL index.
MAX_ID_BYTES = 500


@dataclass(frozen=True)
class Due:
    name: str
    task_id: str
    #: One key's outcomes are offered in order, as are one resumer's runs.
    lane: str
    attempt: Callable[[], list[str] | None]


def due(ctx: Context) -> Iterator[Due]:
    """What this process has a handler or a resumer for."""
    now, keys, resumers = ctx.clock(), {key for _, key in ctx.app.handlers}, list(ctx.app.resumers)
    if not keys and not resumers:
        return
    with ctx.store.read() as conn:
        outcomes = deliveries.QUEUE.due(conn, now, *([] if None in keys else [deliveries.for_keys(keys)]))
        answers = waits.QUEUE.due(conn, now, waits.for_resumers(resumers))
    for row in outcomes:
        deliver = partial(_attempt, ctx, deliveries.QUEUE, row["id"], _deliver, "The outcome of")
        yield Due(f"The outcome handler for {row['id']}", row["id"], f"outcomes {row['key']}", deliver)
    for row in answers:
        resume = partial(_attempt, ctx, waits.QUEUE, row["id"], _resume, "The answer to paused call")
        yield Due(f"The resumer of paused call {row['id']}", row["task_id"], f"runs {row['resumer']}", resume)


def _attempt(
    ctx: Context, queue: Queue, row_id: object, deliver: Callable[[Context, RowMapping], None], what: str
) -> list[str] | None:
    problems = attempt(ctx, queue, row_id, partial(deliver, ctx), what=what)
    if problems == []:
        health.beat(ctx, heartbeats.OUTCOMES, progressed=True)
    return problems


def _deliver(ctx: Context, row: RowMapping) -> None:
    with ctx.store.read() as conn:
        outcome = tasks.get(conn, row["id"]).outcome
    _alert_if_failing(ctx, row["id"], row, "An outcome handler")
    failures = []
    for handler, key in list(ctx.app.handlers):
        try:
            if key in (None, row["key"]):
                ctx.app.call(handler, outcome)
        except FAILURES as error:
            # One broken handler must not keep the outcome from the others.
            failures.append(error)
    if failures:
        raise failures[0]


def _resume(ctx: Context, row: RowMapping) -> None:
    function, together = ctx.app.resumers[row["resumer"]]
    with ctx.store.read() as conn:
        calls = waits.unanswered(conn, row["resumer"], row["run_id"])
    ended = [call for call in calls if call["outcome"] is not None]
    waiting = [call["call_id"] for call in calls if call["outcome"] is None]
    # Either an earlier resume took this call along, or a later one will.
    if row["resumed_at"] is not None or (together and waiting):
        return
    _alert_if_failing(ctx, row["task_id"], row, "Resuming a paused run")
    outcomes = {call["call_id"]: call["outcome"] for call in ended}
    ctx.app.call(function, PausedRun(id=row["run_id"], outcomes=outcomes, waiting=waiting))
    with ctx.store.write() as conn:
        waits.mark_resumed(conn, [call["id"] for call in ended], ctx.clock())


def _alert_if_failing(ctx: Context, task_id: str, row: RowMapping, what: str) -> None:
    if row["attempts"] == FAILURES_BEFORE_ALERT:
        with ctx.store.write() as conn:
            cause = row["last_error"] or "The sweeper stops while it runs."
            message = f"{what} keeps failing, and is still being retried. {cause}"
            alert(conn, task_id, ctx.clock(), "handler_failing", message, about=what)


def pause(ctx: Context, resumer: str, run_id: str, calls: Mapping[str, str]) -> None:
    for name in (resumer, run_id, *calls):
        if not isinstance(name, str) or not name.isprintable() or not 0 < len(name.encode()) <= MAX_ID_BYTES:
            raise InvalidInput(
                f"A resumer's name, a run's id and a call's id are 1 to {MAX_ID_BYTES} bytes of text."
            )
    with ctx.store.write() as conn:
        for call_id, task_id in sorted(calls.items(), key=lambda call: call[1]):
            # Locked, so that the task cannot end between this look and the row that its end would wake.
            has_ended = tasks.get(conn, task_id, lock=True).ended_at is not None
            waits.add(conn, resumer, run_id, call_id, task_id, ctx.clock() if has_ended else None)
