"""The queue of what a person must decide, and their decisions."""

from handoff_sdk.core.records import Decision, Judgement, ReviewItem
from handoff_sdk.core.text import one_line
from handoff_sdk.errors import InvalidInput, NotFound, WrongState
from handoff_sdk.judging.policy import Ruling
from handoff_sdk.runtime.context import Context
from handoff_sdk.store import submissions, tasks, timeline
from handoff_sdk.store.submissions import SubmissionRow
from handoff_sdk.store.tasks import TaskRow
from handoff_sdk.tasks import approval, in_house
from handoff_sdk.tasks.advance import advance_if_ours
from handoff_sdk.tasks.decide import record

MAX_REASON_CHARS = 1000


def queue(ctx: Context) -> list[ReviewItem]:
    """Least time left first."""
    with ctx.store.read() as conn:
        items = [_item(tasks.get(conn, row.task_id), row) for row in submissions.awaiting_person(conn)]
        return sorted(
            [*items, *in_house.queue(conn), *approval.queue(conn)],
            key=lambda item: (item.decide_by, item.id),
        )


def mark_opened(ctx: Context, item: ReviewItem, *, reviewer: str) -> None:
    """Starts the clock on the time that a person spends."""
    with ctx.store.write() as conn:
        tasks.get(conn, item.task_id, lock=True)
        if not any(
            kind == "opened" and item.id in detail for _, kind, detail in timeline.of_task(conn, item.task_id)
        ):
            timeline.add(
                conn, item.task_id, ctx.clock(), "opened", f"{one_line(reviewer, 100)} opened {item.id}."
            )


def decide(
    ctx: Context, item: ReviewItem, decision: Decision, reason: str, *, reviewer: str, action: object = None
) -> None:
    reason = reason.strip()
    if decision == "rejected" and not reason:
        raise InvalidInput("A rejection needs a reason. Whoever asked or worked reads it.")
    if len(reason) > MAX_REASON_CHARS:
        raise InvalidInput(f"A reason may have at most {MAX_REASON_CHARS} characters.")
    if item.kind == "in_house":
        return in_house.answer(ctx, item.task_id, decision, reason, action, reviewer=one_line(reviewer, 100))
    if action is not None:
        raise InvalidInput("Only an in-house handoff has an action to edit.")
    if item.kind == "approval":
        task = approval.decide(ctx, item.task_id, decision, reason, reviewer=one_line(reviewer, 100))
        # The first visit makes the listing, and the second publishes it if it is only a draft.
        for _ in range(2):
            advance_if_ours(ctx, task.id, task.marketplace)
        return None
    return _decide_submission(ctx, item, decision, reason, reviewer)


def _decide_submission(
    ctx: Context, item: ReviewItem, decision: Decision, reason: str, reviewer: str
) -> None:
    now = ctx.clock()
    with ctx.store.write() as conn:
        task = tasks.get(conn, item.task_id, lock=True)
        row = submissions.of_task(conn, task.id).get(item.submission_id or "")
        if row is None:
            raise NotFound(f"Task {task.id} has no submission {item.submission_id!r}.")
        if row.awaits_person:
            ruling = Ruling(decision, "person", reason or "A reviewer approved the work.")
            record(ctx, conn, task, row.id, ruling, now, reviewer=one_line(reviewer, 100))
        elif row.decision != decision:
            raise WrongState(f"Submission {row.id} is already {row.decision or row.state}.")
        tasks.wake(conn, task.id, now)
    advance_if_ours(ctx, task.id, task.marketplace)

    with ctx.store.read() as conn:
        state = submissions.of_task(conn, task.id)[row.id].state
    if state in (("paid",) if decision == "rejected" else ("disputed", "rejected")):
        raise WrongState(f"Too late: the marketplace already shows submission {row.id} as {state}.")


def _item(task: TaskRow, row: SubmissionRow) -> ReviewItem:
    judgement = Judgement.model_validate(row.judgement)
    refused = f" The marketplace would not take the last decision: {row.refusal}" if row.refusal else ""
    return ReviewItem.model_validate(
        {
            "id": f"{task.id}/{row.id}",
            "task_id": task.id,
            "submission_id": row.id,
            "simulated": task.simulated,
            "title": task.listing["title"],
            "acceptance": task.listing["acceptance"],
            "verdict": judgement.verdict,
            "reason": judgement.reason + refused,
            "checks": judgement.checks,
            "text": row.text,
            "files": row.files,
            "decide_by": row.decide_by,
        }
    )
