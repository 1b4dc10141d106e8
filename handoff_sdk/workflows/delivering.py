"""Handing outcomes to the user's handlers. An outcome waits in the store until they have all returned."""

import logging

from sqlalchemy import RowMapping

from handoff_sdk.core.records import Outcome
from handoff_sdk.errors import InvalidSettings
from handoff_sdk.store import deliveries, tasks
from handoff_sdk.workflows.context import Context
from handoff_sdk.workflows.draining import FAILURES, drain
from handoff_sdk.workflows.notices import alert

FAILURES_BEFORE_ALERT = 5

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
            outcome = Outcome.model_validate(tasks.get(conn, row["id"]).outcome)
        alert_if_failing(ctx, outcome.id, row, "An outcome handler")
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
