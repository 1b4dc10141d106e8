"""Handing outcomes to the user's handlers and paused runs. Each waits in the store until it is taken."""

import logging
from collections.abc import Mapping
from contextlib import suppress

from sqlalchemy import RowMapping

from handoff_sdk.core.records import PausedRun
from handoff_sdk.errors import InvalidInput, InvalidSettings
from handoff_sdk.runtime.alerts import alert
from handoff_sdk.runtime.context import Context
from handoff_sdk.runtime.outbox import FAILURES, drain
from handoff_sdk.store import deliveries, tasks, waits

FAILURES_BEFORE_ALERT = 5
#: In UTF-8, so that the three fit in one entry of a PostgreSQL index.
MAX_ID_BYTES = 500

log = logging.getLogger("handoff_sdk")


def deliver_due(ctx: Context) -> list[str]:
    """Returns the problems."""
    try:
        ctx.app.load()
    except InvalidSettings as error:
        log.error("%s", error)
        return [error.message]
    handlers = list(ctx.app.handlers)
    if not handlers:
        return []

    def deliver(row: RowMapping) -> None:
        with ctx.store.read() as conn:
            outcome = tasks.get(conn, row["id"]).outcome
        alert_if_failing(ctx, row["id"], row, "An outcome handler")
        failures = []
        for handler, key in handlers:
            try:
                if key in (None, row["key"]):
                    ctx.app.call(handler, outcome)
            except FAILURES as error:
                # One broken handler must not keep the outcome from the others.
                failures.append(error)
        if failures:
            raise failures[0]

    keys = {key for _, key in handlers}
    ours = [] if None in keys else [deliveries.for_keys(keys)]
    return drain(ctx, deliveries.QUEUE, deliver, *ours, what="The outcome of")


def alert_if_failing(ctx: Context, task_id: str, row: RowMapping, what: str) -> None:
    if row["attempts"] == FAILURES_BEFORE_ALERT:
        with ctx.store.write() as conn:
            message = f"{what} keeps failing, and is still being retried. {row['last_error']}"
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


def resume_due(ctx: Context) -> list[str]:
    """Returns the problems."""
    # Delivering outcomes reports an app that does not load.
    with suppress(InvalidSettings):
        ctx.app.load()
    resumers = dict(ctx.app.resumers)
    if not resumers:
        return []

    def resume(row: RowMapping) -> None:
        function, together = resumers[row["resumer"]]
        with ctx.store.read() as conn:
            calls = waits.unanswered(conn, row["resumer"], row["run_id"])
        ended = [call for call in calls if call["outcome"] is not None]
        waiting = [call["call_id"] for call in calls if call["outcome"] is None]
        # Either an earlier resume took this call along, or a later one will.
        if row["resumed_at"] is not None or (together and waiting):
            return
        alert_if_failing(ctx, row["task_id"], row, "Resuming a paused run")
        outcomes = {call["call_id"]: call["outcome"] for call in ended}
        ctx.app.call(function, PausedRun(id=row["run_id"], outcomes=outcomes, waiting=waiting))
        with ctx.store.write() as conn:
            waits.mark_resumed(conn, [call["id"] for call in ended], ctx.clock())

    return drain(ctx, waits.QUEUE, resume, waits.for_resumers(resumers), what="The answer to paused call")
