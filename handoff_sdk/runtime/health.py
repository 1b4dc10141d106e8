"""Whether anyone is sweeping. Work that nobody judges is paid by default."""

import logging
from dataclasses import dataclass
from datetime import datetime, timedelta

from handoff_sdk.core.packet import IN_HOUSE
from handoff_sdk.core.records import Task
from handoff_sdk.errors import StoreError
from handoff_sdk.runtime.context import Context
from handoff_sdk.store import heartbeats

log = logging.getLogger("handoff_sdk")


@dataclass(frozen=True)
class Heartbeat:
    swept_at: datetime | None
    overdue: bool

    def __str__(self) -> str:
        at = self.swept_at
        when = "It has never been swept." if at is None else f"Last swept at {at:%Y-%m-%d %H:%M} UTC."
        if not self.overdue:
            return when
        fix = "Keep `handoff serve` running, or run `handoff sweep` every few minutes."
        return f"{when} Work that nobody judges is paid by default. {fix}"


def heartbeat(ctx: Context, marketplace: str) -> Heartbeat:
    with ctx.store.read() as conn:
        swept_at = heartbeats.last_sweep(conn, marketplace)
    lately = timedelta(minutes=ctx.settings.sweep_overdue_minutes)
    return Heartbeat(swept_at, overdue=swept_at is None or ctx.clock() - swept_at > lately)


def is_healthy(ctx: Context) -> bool:
    try:
        return not any(heartbeat(ctx, name).overdue for name in ctx.marketplace_names)
    except StoreError:
        return False


def unswept(marketplace: str, found: Heartbeat) -> str:
    return f"No sweeper has run lately for {marketplace}. {found}"


def warn_if_unswept(ctx: Context, task: Task) -> Task:
    """The warning is true only of this moment, so it is never stored."""
    # Every sweeper sends the alerts of in-house handoffs, so the key's own will do for them.
    name = ctx.settings.marketplace_for(task.key) if task.marketplace == IN_HOUSE else task.marketplace
    try:
        if task.outcome is not None or not (found := heartbeat(ctx, name)).overdue:
            return task
    except StoreError:
        # The task is bought, and its caller must hear so.
        return task
    warning = unswept(name, found)
    log.warning("Task %s: %s", task.id, warning)
    return task.model_copy(update={"warnings": [*task.warnings, warning]})
