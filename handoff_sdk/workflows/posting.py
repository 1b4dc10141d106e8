"""Buying a task: find it if it is already bought, else hold the money and publish it."""

import hashlib
import logging
from dataclasses import asdict, dataclass
from datetime import datetime, timedelta
from typing import Literal

from sqlalchemy import Connection

from handoff_sdk.core.marketplace import Tended
from handoff_sdk.core.packet import Handoff
from handoff_sdk.core.privacy import Fingerprint, protect
from handoff_sdk.core.records import Task
from handoff_sdk.errors import IdempotencyConflict, InvalidInput, InvalidSettings
from handoff_sdk.judging import extras
from handoff_sdk.spend import books, limits
from handoff_sdk.spend.limits import Budget
from handoff_sdk.store import tasks
from handoff_sdk.store.tasks import TaskRow
from handoff_sdk.workflows import planning, publishing, visiting
from handoff_sdk.workflows.context import Context
from handoff_sdk.workflows.leases import Lease
from handoff_sdk.workflows.planning import Plan
from handoff_sdk.workflows.views import listing_codec, task_view

REPLAY_WINDOW = timedelta(hours=24)
MAX_IDEMPOTENCY_KEY_CHARS = 1000

log = logging.getLogger("handoff_sdk")


@dataclass(frozen=True)
class Order:
    """A request to buy, with nothing in it that may not be stored."""

    packet: Handoff
    fingerprint: Fingerprint
    private_digests: dict[str, int]
    budget: Budget
    idempotency_digest: str | None
    retry_of: str | None


def post(
    ctx: Context, packet: Handoff, key: str, *, idempotency_key: str | None, retry_of: str | None
) -> Task:
    protected = protect(packet, ctx.redactor)
    digest = None if idempotency_key is None else _digest(idempotency_key)
    order = Order(
        protected.packet, protected.fingerprint, protected.private_digests, ctx.budget(key), digest, retry_of
    )
    # Before the quote, so that a replay works while the marketplace is down.
    with ctx.store.read() as conn:
        if retry_of is not None:
            tasks.get(conn, retry_of)
        if earlier := _already_bought(conn, order, ctx.clock(), by_outline=True):
            return task_view(earlier, replayed=True)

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
        if earlier := _already_bought(conn, order, now):
            return earlier
        if refusal := limits.refusal(quote.total_pence, order.packet.spend_cap_pence, standing):
            raise refusal
        token, until = ctx.leases.new(conn)
        default_on_fail: Literal["reject", "review"] = "reject" if order.budget.simulated else "review"
        task = TaskRow(
            id=plan.listing.reference,
            key=order.budget.key,
            marketplace=plan.preview.marketplace,
            simulated=order.budget.simulated,
            month=standing.book.month,
            status="posting",
            packet=order.packet.model_dump(mode="json"),
            listing=listing_codec().dump_python(plan.listing, mode="json"),
            quote=quote.model_dump(mode="json"),
            redactions=[asdict(redaction) for redaction in plan.preview.redactions],
            warnings=plan.preview.warnings,
            on_fail=order.packet.on_fail or default_on_fail,
            checks_altered=plan.checks_altered,
            private_digests=order.private_digests,
            outline=order.fingerprint.outline if order.fingerprint.rests_on_ignored_fields else None,
            fingerprint=order.fingerprint.digest,
            field_digests=order.fingerprint.fields,
            idempotency_digest=order.idempotency_digest,
            retry_of=order.retry_of,
            created_at=now,
            deadline=plan.listing.deadline,
            outcome_by=plan.preview.outcome_by,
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


def find(ctx: Context, key: str, idempotency_key: str) -> Task | None:
    simulated = ctx.budget(key).simulated
    with ctx.store.read() as conn:
        row = tasks.by_idempotency(conn, key, simulated, _digest(idempotency_key))
    return None if row is None else task_view(row, replayed=True)


def _already_bought(
    conn: Connection, order: Order, now: datetime, *, by_outline: bool = False
) -> TaskRow | None:
    key, simulated, ours = order.budget.key, order.budget.simulated, order.fingerprint
    if order.idempotency_digest is None:
        same = tasks.by_fingerprint(conn, key, simulated, ours.aliases, now - REPLAY_WINDOW)
        if same is None and by_outline:
            outlined = tasks.outlined(conn, key, simulated, now - REPLAY_WINDOW)
            same = next((task for task in outlined if ours.fills(task.outline or "")), None)
        # Naming the latest, ended task in retry_of asks for one more attempt; repeating that asks for none.
        if not same or (same.id == order.retry_of and same.ended_at is not None):
            return None
        return same
    earlier = tasks.by_idempotency(conn, key, simulated, order.idempotency_digest)
    if earlier is None or earlier.fingerprint in ours.aliases or ours.fills(earlier.outline or ""):
        return earlier
    theirs = earlier.field_digests
    differing = sorted(
        name for name in theirs.keys() | ours.fields if theirs.get(name) != ours.fields.get(name)
    )
    raise IdempotencyConflict(
        f"This idempotency key bought task {earlier.id}, whose packet differs in {', '.join(differing)}. "
        "Send the same packet to get that task, or use a new key to buy another.",
        task_id=earlier.id,
        fields=differing,
    )


def _digest(idempotency_key: str) -> str:
    if (
        not isinstance(idempotency_key, str)
        or not 0 < len(idempotency_key.strip()) <= MAX_IDEMPOTENCY_KEY_CHARS
    ):
        raise InvalidInput(f"An idempotency key is a string of 1 to {MAX_IDEMPOTENCY_KEY_CHARS} characters.")
    return hashlib.sha256(idempotency_key.encode(errors="surrogatepass")).hexdigest()
