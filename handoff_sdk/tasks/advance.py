"""Taking one task a step further under a lease, and what happens when that fails."""

import logging
from contextlib import suppress
from dataclasses import dataclass
from datetime import timedelta

from handoff_sdk.core.packet import IN_HOUSE
from handoff_sdk.errors import HandoffError, MarketplaceUnavailable, ReplyLost, StoreError
from handoff_sdk.finance import budget_alerts
from handoff_sdk.runtime.alerts import alert
from handoff_sdk.runtime.context import Context
from handoff_sdk.runtime.leases import Lease, LeaseLost
from handoff_sdk.store import caps, ledger, tasks, timeline
from handoff_sdk.tasks import approval, in_house, publish
from handoff_sdk.tasks.sync import sync_listing

FIRST_RETRY = timedelta(seconds=15)
FAILURES_BEFORE_ALERT = 5
RECHECK_FREEZE = timedelta(minutes=1)

log = logging.getLogger("handoff_sdk")


@dataclass(frozen=True)
class Advanced:
    task_id: str
    ended: bool
    problems: list[str]
    #: The marketplace did not answer, so its other tasks may be hopeless for now too.
    unreachable: bool


def advance(ctx: Context, task_id: str, *, workers: int = 1) -> Advanced | None:
    """None if the task is not due, or someone else has it. Raises only if the store fails."""
    lease = ctx.leases.take(task_id)
    if lease is None:
        return None
    was_running = lease.task.ended_at is None
    # A task that keeps failing says nothing new about its marketplace, and must not starve the rest.
    was_healthy = lease.task.failures == 0
    problems: list[str] = []
    unreachable = False
    with ctx.leases.renewing(lease.renew), suppress(LeaseLost):
        try:
            if lease.task.approve_by is not None:
                approval.check_approval(ctx, lease)
            elif lease.task.listing_id is None:
                if not _wait_if_frozen(ctx, lease):
                    publish.recover(ctx, lease)
            else:
                problems = [
                    ctx.sanitize(error) for error in sync_listing(ctx, lease, lease.task.listing_id, workers)
                ]
        except LeaseLost:
            raise
        except Exception as error:
            # A bug in one adapter, or one task's data, must not stop the others from being decided.
            words = error if isinstance(error, HandoffError) else f"{type(error).__name__}: {error}"
            problems, unreachable = (
                [ctx.sanitize(words)],
                isinstance(error, MarketplaceUnavailable | ReplyLost),
            )
            # A store that is down fails this write too. One that refuses only this task's data does not.
            _schedule_retry(ctx, lease, problems[0], passing=unreachable or isinstance(error, StoreError))
    for problem in problems:
        log.warning("Task %s: %s", task_id, problem)
    with ctx.store.read() as conn:
        ended = was_running and tasks.get(conn, task_id).ended_at is not None
        used = sum(entry.held_pence + entry.paid_pence for entry in ledger.of_task(conn, task_id))
    if used > lease.task.quote["total_pence"]:
        budget_alerts.announce_book(ctx, lease.task.key, lease.task.simulated, lease.task.month)
    return Advanced(
        task_id, ended, [f"Task {task_id}: {problem}" for problem in problems], unreachable and was_healthy
    )


def cancel(ctx: Context, task_id: str) -> None:
    """Ask for no more work. What was already sent is still judged, and paid if it is good."""
    now = ctx.clock()
    with ctx.store.write() as conn:
        task = tasks.get(conn, task_id, lock=True)
        if task.ended_at is not None:
            return
        if task.cancel_requested_at is None:
            tasks.update(conn, task_id, cancel_requested_at=now)
            timeline.add(conn, task_id, now, "cancel_requested", "Cancellation was asked for.")
        tasks.wake(conn, task_id, now)
    advance_if_ours(ctx, task.id, task.marketplace)


def advance_if_ours(ctx: Context, task_id: str, marketplace: str) -> None:
    """Act at once where this process has the marketplace; otherwise a sweeper that has it will."""
    if marketplace == IN_HOUSE:
        in_house.check_deadline(ctx, task_id)
    elif marketplace in ctx.marketplace_names:
        advance(ctx, task_id)


def _wait_if_frozen(ctx: Context, lease: Lease) -> bool:
    """A freeze holds back a task that was never sent. It can still expire or be cancelled."""
    now = ctx.clock()
    with lease.write() as conn:
        task = lease.task
        unsent = task.first_sent_at is None and task.cancel_requested_at is None and now < task.deadline
        waits = unsent and any(each.frozen for each in caps.read(conn, task.key))
        if waits:
            lease.release(conn, min(now + RECHECK_FREEZE, task.deadline))
    return waits


def _schedule_retry(ctx: Context, lease: Lease, problem: str, *, passing: bool) -> None:
    now, task = ctx.clock(), lease.task
    failures = task.failures + 1
    wait = FIRST_RETRY * 2 ** min(task.failures, 5)
    with suppress(HandoffError):
        wait = min(wait, ctx.marketplace_of(task).terms.poll_every)
    with lease.write() as conn:
        changes: dict[str, object] = {"failures": failures}
        if not passing:
            changes["attention"] = problem
            if lease.task.ended_at is None:
                changes["status"] = "needs_attention"
        if not passing or failures >= FAILURES_BEFORE_ALERT or (task.decide_by and now >= task.decide_by):
            message = (
                f"The task cannot be followed on {task.marketplace}, so work may be paid unseen. {problem}"
            )
            alert(conn, task.id, now, "needs_attention", message, about=f"failing on {now:%Y-%m-%d}")
        lease.release(conn, now + wait, **changes)
