"""Buying a task: find it if it is already bought, else hold the money and publish it."""

import logging
from dataclasses import replace
from typing import Any

from sqlalchemy import Connection

from handoff_sdk.core.marketplace import Tended
from handoff_sdk.core.packet import Handoff
from handoff_sdk.core.records import Task
from handoff_sdk.core.text import one_line
from handoff_sdk.errors import InvalidSettings, StoreError
from handoff_sdk.finance import budget_alerts
from handoff_sdk.judging import extras
from handoff_sdk.judging.policy import remind_at
from handoff_sdk.runtime.context import Context
from handoff_sdk.runtime.leases import Lease
from handoff_sdk.spend import books, limits
from handoff_sdk.spend.limits import BudgetUsage
from handoff_sdk.store import refusals, tasks
from handoff_sdk.store.tasks import TaskRow
from handoff_sdk.tasks import approval, in_house, publish
from handoff_sdk.tasks.advance import advance
from handoff_sdk.tasks.idempotency import Order, already_bought
from handoff_sdk.tasks.preview import Plan, make_plan
from handoff_sdk.tasks.queries import listing_codec, task_view

log = logging.getLogger("handoff_sdk")


def post(
    ctx: Context, packet: Handoff, key: str, *, idempotency_key: str | None, retry_of: str | None
) -> Task:
    order = Order.of(ctx, packet, key, idempotency_key, retry_of)
    # Before the quote, so that a replay works while the marketplace is down.
    with ctx.store.read() as conn:
        if retry_of is not None:
            tasks.get(conn, retry_of)
        if earlier := already_bought(conn, order, ctx.clock()):
            return task_view(earlier, replayed=True)

    if packet.to != "marketplace":
        asked, replayed = in_house.ask(ctx, order)
        return task_view(asked, replayed=replayed)
    if reason := ctx.marketplace(ctx.settings.marketplace_for(key)).terms.cannot_post:
        raise InvalidSettings(reason, code="cannot_post")
    if shortfall := extras.shortfall(packet.checks):
        raise InvalidSettings(shortfall, code="missing_extra")
    plan = make_plan(ctx, packet, key)
    task, replayed = reserve(ctx, order, plan)
    if replayed:
        return task_view(task, replayed=True)
    for warning in plan.preview.warnings:
        log.warning("Task %s: %s", task.id, warning)
    try:
        return task_view(_publish(ctx, task))
    except StoreError as error:
        # An error would read as "nothing was posted", but the money is held and the listing may be live.
        warning = f"The store failed after the money was held, so a sweep carries on with the task. {error}"
        log.warning("Task %s: %s", task.id, warning)
        return task_view(replace(task, warnings=[*task.warnings, warning]))


def _publish(ctx: Context, task: TaskRow) -> TaskRow:
    if task.lease_token is not None:
        lease = Lease(ctx.store, task.lease_token, task)
        with ctx.leases.renewing(lease.renew):
            publish.publish_new(ctx, lease)
        if isinstance(ctx.marketplace(task.marketplace), Tended):
            # It may be only a draft so far.
            advance(ctx, task.id)
    with ctx.store.read() as conn:
        return tasks.get(conn, task.id)


def reserve(ctx: Context, order: Order, plan: Plan) -> tuple[TaskRow, bool]:
    """Check and hold in one transaction. Returns the task, and whether a rival had just bought it."""
    quote = plan.preview.quote
    with ctx.store.write() as conn:
        usage = books.budget_usage(conn, order.budget, ctx.clock(), lock=True)
        now = usage.now
        if earlier := already_bought(conn, order, now):
            return earlier, True
        refusal = limits.refusal(quote.total_pence, order.packet.spend_cap_pence, usage)
        if refusal is None:
            task = _new_task(ctx, conn, order, plan, usage)
            tasks.add(conn, task)
            books.reserve(conn, task, quote, usage)
            budget_alerts.announce_levels(conn, usage, added_pence=quote.total_pence)
            if task.approve_by is not None:
                approval.announce(conn, task, now)
            return task, False
        reason = one_line(order.packet.reason, 200)
        refusals.add(
            conn, usage.book, at=now, code=refusal.code, asked_pence=quote.total_pence, reason=reason
        )
        budget_alerts.announce_refusal(conn, usage, refusal.code)
    raise refusal


def _new_task(ctx: Context, conn: Connection, order: Order, plan: Plan, usage: BudgetUsage) -> TaskRow:
    now = usage.now
    start: dict[str, Any]
    if limits.needs_approval(plan.preview.quote.total_pence, usage.caps):
        until = approval.approve_by(now, plan.listing.deadline)
        start = {"status": "awaiting_approval", "approve_by": until, "next_action_at": remind_at(now, until)}
    else:
        token, until = ctx.leases.new(conn)
        start = {"status": "posting", "next_action_at": now, "lease_token": token, "lease_until": until}
        # From this commit on, a crash leaves it unknown whether the create was sent.
        start |= {"first_sent_at": now, "last_sent_at": now}
    return TaskRow(
        **order.columns(plan.preview, now),
        **start,
        id=plan.listing.reference,
        month=usage.book.month,
        listing=listing_codec().dump_python(plan.listing, mode="json"),
        on_fail=order.packet.on_fail or ("reject" if order.budget.simulated else "review"),
        checks_altered=plan.checks_altered,
    )
