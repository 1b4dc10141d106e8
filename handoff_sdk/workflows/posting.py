"""Buying a task: find it if it is already bought, else hold the money and publish it."""

import logging
from typing import Literal

from handoff_sdk.core.marketplace import Tended
from handoff_sdk.core.packet import Handoff
from handoff_sdk.core.records import Task
from handoff_sdk.errors import InvalidSettings
from handoff_sdk.judging import extras
from handoff_sdk.spend import books, limits
from handoff_sdk.store import tasks
from handoff_sdk.store.tasks import TaskRow
from handoff_sdk.workflows import in_house, planning, publishing, visiting
from handoff_sdk.workflows.context import Context
from handoff_sdk.workflows.leases import Lease
from handoff_sdk.workflows.orders import Order, already_bought
from handoff_sdk.workflows.planning import Plan
from handoff_sdk.workflows.views import listing_codec, task_view

log = logging.getLogger("handoff_sdk")


def post(
    ctx: Context, packet: Handoff, key: str, *, idempotency_key: str | None, retry_of: str | None
) -> Task:
    order = Order.of(ctx, packet, key, idempotency_key, retry_of)
    # Before the quote, so that a replay works while the marketplace is down.
    with ctx.store.read() as conn:
        if retry_of is not None:
            tasks.get(conn, retry_of)
        if earlier := already_bought(conn, order, ctx.clock(), by_outline=True):
            return task_view(earlier, replayed=True)

    if packet.to != "marketplace":
        asked, replayed = in_house.ask(ctx, order)
        return task_view(asked, replayed=replayed)
    if reason := ctx.marketplace(ctx.settings.marketplace_for(key)).terms.cannot_post:
        raise InvalidSettings(reason, code="cannot_post")
    if shortfall := extras.shortfall(packet.checks):
        raise InvalidSettings(shortfall, code="missing_extra")
    plan = planning.plan(ctx, packet, key)
    held = reserve(ctx, order, plan)
    if not isinstance(held, Lease):
        return task_view(held, replayed=True)
    for warning in plan.preview.warnings:
        log.warning("Task %s: %s", held.task.id, warning)
    with ctx.leases.renewing(held.renew):
        publishing.publish_new(ctx, held)
    if isinstance(ctx.marketplace(held.task.marketplace), Tended):
        # It may be only a draft so far.
        visiting.visit(ctx, held.task.id)
    with ctx.store.read() as conn:
        return task_view(tasks.get(conn, held.task.id))


def reserve(ctx: Context, order: Order, plan: Plan) -> Lease | TaskRow:
    """Check and hold in one transaction. Returns the earlier task instead, if a race was lost to it."""
    quote = plan.preview.quote
    with ctx.store.write() as conn:
        now = ctx.clock()
        standing = books.standing(conn, order.budget, now, lock=True)
        if earlier := already_bought(conn, order, now):
            return earlier
        if refusal := limits.refusal(quote.total_pence, order.packet.spend_cap_pence, standing):
            raise refusal
        token, until = ctx.leases.new(conn)
        default_on_fail: Literal["reject", "review"] = "reject" if order.budget.simulated else "review"
        task = TaskRow(
            **order.columns(plan.preview, now),
            id=plan.listing.reference,
            month=standing.book.month,
            status="posting",
            listing=listing_codec().dump_python(plan.listing, mode="json"),
            on_fail=order.packet.on_fail or default_on_fail,
            checks_altered=plan.checks_altered,
            next_action_at=now,
            # From this commit on, a crash leaves it unknown whether the create was sent.
            first_sent_at=now,
            last_sent_at=now,
            lease_token=token,
            lease_until=until,
        )
        tasks.add(conn, task)
        books.reserve(conn, task, quote, standing)
    return Lease(ctx.store, token, task)
