"""Tasks whose money is held while a person decides whether to publish: for their cost, or their words."""

from datetime import datetime

from sqlalchemy import Connection

from handoff_sdk.core.money import format_pence
from handoff_sdk.core.privacy import without_secrets
from handoff_sdk.core.records import Decision, ReviewItem
from handoff_sdk.errors import WrongState
from handoff_sdk.judging.policy import remind_at
from handoff_sdk.runtime.alerts import alert
from handoff_sdk.runtime.context import Context
from handoff_sdk.runtime.leases import Lease
from handoff_sdk.spend import limits
from handoff_sdk.store import caps, tasks, timeline
from handoff_sdk.store.tasks import TaskRow
from handoff_sdk.tasks import state
from handoff_sdk.tasks.queries import story_of
from handoff_sdk.tasks.settle import end_without_work
from handoff_sdk.tasks.state import Event


def approve_by(now: datetime, deadline: datetime) -> datetime:
    """The deadline does not move, so a quarter of the time is kept for the worker."""
    return deadline - (deadline - now) / 4


def announce(conn: Connection, task: TaskRow, now: datetime, kind: str = "approval_waiting") -> None:
    cost, until = format_pence(task.quote.total_pence), f"{task.approve_by:%Y-%m-%d %H:%M} UTC"
    if task.listing_review is None:
        alert(conn, task.id, now, kind, f"Spending {cost} needs approval by {until}. Run `handoff review`.")
    else:
        message = f"A listing needs to be read by {until}, before it is published. Run `handoff review`."
        alert(conn, task.id, now, kind, message, about="listing")


def awaits_finance(task: TaskRow) -> bool:
    return task.approve_by is not None and (task.listing_review is None or task.listing_review.then_approval)


def check_approval(ctx: Context, lease: Lease) -> None:
    """Remind, expire or cancel."""
    now = ctx.clock()
    with lease.write() as conn:
        task = lease.task
        if task.approve_by is None:
            # A person answered after the lease was taken.
            lease.release(conn, task.next_action_at)
        elif expire(conn, task, task.approve_by, now):
            lease.release(conn, None)
        elif now < (reminder := remind_at(task.created_at, task.approve_by)):
            lease.release(conn, reminder)
        else:
            announce(conn, task, now, "decide_by_near")
            lease.release(conn, task.approve_by)


def queue(waiting: list[TaskRow]) -> list[ReviewItem]:
    return [
        ReviewItem(
            id=task.id,
            kind="approval",
            task_id=task.id,
            simulated=task.simulated,
            title=task.listing.title,
            acceptance=task.listing.acceptance,
            reason=f"It costs more than the approval threshold of key {task.key!r}.",
            decide_by=task.approve_by,
            story=story_of(task),
            amount_pence=task.quote.total_pence,
        )
        for task in waiting
        if task.approve_by is not None and task.listing_review is None
    ]


def decide(ctx: Context, task_id: str, decision: Decision, reason: str, *, reviewer: str) -> TaskRow:
    """An approved task is left due, for whoever has its marketplace to publish."""
    now, reason = ctx.clock(), without_secrets({"reason": reason}, ctx.redactor)["reason"]
    with ctx.store.write() as conn:
        task = tasks.get(conn, task_id, lock=True)
        if task.listing_review is not None:
            raise WrongState(f"The listing of task {task_id} must be reviewed before its cost.")
        if task.approve_by is not None and not expire(conn, task, task.approve_by, now):
            verb = "Approved" if decision == "accepted" else "Declined"
            timeline.add(
                conn, task.id, now, "decided", f"{verb} by {reviewer}. {reason}".strip(), by=reviewer
            )
            if decision == "rejected":
                end_without_work(conn, task, "declined", f"Finance declined it. {reason}", now)
            elif frozen := limits.freeze_refusal(
                task.key, caps.freezes(conn, task.key, lock=True), task.quote.total_pence
            ):
                raise frozen
            else:
                state.apply(conn, task, Event.APPROVED, now, approved_at=now, attention=None)
                tasks.wake(conn, task.id, now)
        task = tasks.get(conn, task_id)
    if (task.approved_at is not None) != (decision == "accepted") or (
        not task.approved_at and task.status != "declined"
    ):
        raise WrongState(f"Too late: task {task_id} is already {task.status}.")
    return task


def expire(conn: Connection, task: TaskRow, approve_by: datetime, now: datetime) -> bool:
    """End the task if it is no longer wanted, or its time is up. Whether it did."""
    if task.cancel_requested_at is not None:
        end_without_work(conn, task, "cancelled", "It was cancelled before it was approved.", now)
    elif now >= approve_by:
        end_without_work(conn, task, "expired", "Nobody approved it in time.", now)
    else:
        return False
    return True
