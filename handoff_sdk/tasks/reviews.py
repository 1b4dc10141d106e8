"""The queue of what a person must decide, and their decisions."""

from collections.abc import Collection
from datetime import datetime
from functools import cache, partial
from typing import Any, get_args

from sqlalchemy import Connection

from handoff_sdk.core.records import Decision, Judgement, ReviewItem
from handoff_sdk.core.text import one_line
from handoff_sdk.errors import InvalidInput, NotFound, WrongState
from handoff_sdk.judging.corrections import questions_in, read_corrections
from handoff_sdk.judging.policy import Ruling
from handoff_sdk.runtime.context import Context
from handoff_sdk.store import submissions, tasks, timeline
from handoff_sdk.store.submissions import SubmissionRow
from handoff_sdk.store.tasks import TaskRow
from handoff_sdk.tasks import approval, in_house, listing_review
from handoff_sdk.tasks.advance import advance_now
from handoff_sdk.tasks.decide import record, redacted

MAX_REASON_CHARS = 1000


def queue(ctx: Context) -> list[ReviewItem]:
    """Least time left first."""
    with ctx.store.read() as conn:
        get_task, waiting = cache(partial(tasks.get, conn)), submissions.awaiting_person(conn)
        items = [_item(get_task(row.task_id), row, row.judgement) for row in waiting if row.judgement]
        held = tasks.awaiting_approval(conn)
        return sorted(
            [*items, *in_house.queue(conn), *listing_review.queue(held), *approval.queue(held)],
            key=lambda item: (item.decide_by, item.id),
        )


def mark_opened(ctx: Context, item: ReviewItem, *, reviewer: str) -> None:
    """Starts the clock on the time that a person spends."""
    by, submission_id = one_line(reviewer, 100), item.submission_id
    with ctx.store.write() as conn:
        task = tasks.get(conn, item.task_id, lock=True)
        opened = {event.submission_id for event in timeline.of_task(conn, task.id) if event.kind == "opened"}
        if submission_id not in opened:
            detail = f"{by} opened {item.id}."
            timeline.add(conn, task.id, ctx.clock(), "opened", detail, submission_id=submission_id, by=by)


def decide(
    ctx: Context,
    item: ReviewItem,
    decision: Decision,
    reason: str,
    *,
    reviewer: str,
    action: object = None,
    values: object = None,
    publish: Collection[int] | None = None,
) -> None:
    reason = reason.strip()
    if decision not in get_args(Decision):
        raise InvalidInput('A decision is "accepted" or "rejected".')
    if decision == "rejected" and not reason:
        raise InvalidInput("A rejection needs a reason. Whoever asked or worked reads it.")
    if len(reason) > MAX_REASON_CHARS:
        raise InvalidInput(f"A reason may have at most {MAX_REASON_CHARS} characters.")
    if values is not None and (item.kind, decision) != ("submission", "accepted"):
        raise InvalidInput("Values can be corrected only in accepting a worker's submission.")
    if publish is not None and item.kind != "listing":
        raise InvalidInput("Only a listing has marks to publish.")
    reviewer = one_line(reviewer, 100)
    if item.kind == "in_house":
        return in_house.answer(ctx, item.task_id, decision, reason, action, reviewer=reviewer)
    if action is not None:
        raise InvalidInput("Only an in-house handoff has an action to edit.")
    if item.kind == "submission":
        return _decide_submission(ctx, item, decision, reason, reviewer, values)
    if item.kind == "listing":
        task = listing_review.decide(ctx, item.task_id, decision, reason, publish, reviewer=reviewer)
    else:
        task = approval.decide(ctx, item.task_id, decision, reason, reviewer=reviewer)
    # The first step makes the listing, and the second publishes it if it is only a draft.
    for _ in range(2):
        advance_now(ctx, task)
    return None


def _decide_submission(
    ctx: Context, item: ReviewItem, decision: Decision, reason: str, reviewer: str, values: object
) -> None:
    with ctx.store.read() as conn:
        task = tasks.get(conn, item.task_id)
    ruling = redacted(ctx, task, Ruling(decision, "person", reason or "A reviewer approved the work."))
    now = ctx.clock()
    with ctx.store.write() as conn:
        tasks.lock(conn, task)
        row = submissions.get(conn, task.id, item.submission_id or "")
        if row is None:
            raise NotFound(f"Task {task.id} has no submission {item.submission_id!r}.")
        corrected = {} if values is None else read_corrections(task.packet.checks, row.values, values)
        if row.awaits_person:
            record(conn, row, ruling, now, reviewer=reviewer)
            _correct(conn, row, corrected, now, reviewer)
        elif row.decision != decision:
            raise WrongState(f"Submission {row.id} is already {row.decision or row.state}.")
        elif row.values | corrected != row.values:
            raise WrongState(f"Submission {row.id} is already accepted, with other values.")
        tasks.wake(conn, task.id, now)
    advance_now(ctx, task)

    with ctx.store.read() as conn:
        state = (submissions.get(conn, task.id, row.id) or row).state
    if state in (("paid",) if decision == "rejected" else ("disputed", "rejected")):
        raise WrongState(f"Too late: the marketplace already shows submission {row.id} as {state}.")


def _correct(conn: Connection, row: SubmissionRow, values: dict[str, Any], now: datetime, by: str) -> None:
    submissions.update(conn, row.task_id, row.id, corrected_values=values or None)
    if values:
        detail = f"{by} corrected {', '.join(values)} in submission {row.id}."
        timeline.add(conn, row.task_id, now, "corrected", one_line(detail), submission_id=row.id, by=by)


def _item(task: TaskRow, row: SubmissionRow, judgement: Judgement) -> ReviewItem:
    refused = f" The marketplace would not take the last decision: {row.refusal}" if row.refusal else ""
    return ReviewItem.model_validate(
        {
            "id": f"{task.id}/{row.id}",
            "task_id": task.id,
            "submission_id": row.id,
            "simulated": task.simulated,
            "title": task.listing.title,
            "acceptance": task.listing.acceptance,
            "verdict": judgement.verdict,
            "reason": judgement.reason + refused,
            "unchecked": judgement.unchecked,
            "checks": judgement.checks,
            "opinion": judgement.opinion,
            "values": {question.name: None for question in questions_in(task.packet.checks)} | row.values,
            "text": row.text,
            "files": row.files,
            "decide_by": row.decide_by,
        }
    )
