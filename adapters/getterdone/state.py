"""What a GetterDone task means for the work and for the money."""

import re
from collections.abc import Callable
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from urllib.parse import quote

from pydantic import ValidationError

from handoff_sdk.adapters.getterdone import wire
from handoff_sdk.core.marketplace import Cost, ListingState, RemoteFile, Submission, SubmissionState

APPROVED = ("payout_pending", "completed")
DISPUTED = ("disputed", "contested")
_ENDED_UNPAID = ("resolved", "expired", "cancelled")
#: Each flag's harmless values, and what any other value means.
_FLAGS = {
    "overall_flag": (("clean", "skipped"), "they look like stock photos or are otherwise suspicious"),
    "duplicate_flag": (("none",), "one was already sent for another task"),
    # Screenshots and messaging apps strip a camera's metadata too.
    "ai_provenance_flag": (("camera_metadata", "no_camera_metadata"), "one is marked as made by AI"),
    "capture_time_flag": (("within_window", "no_timestamp"), "one was not taken during the task"),
    "exif_location_flag": (("within_radius", "no_gps"), "one was taken far from the task's location"),
}


def task_path(task_id: str) -> str:
    return "/api/tasks/" + quote(task_id, safe="")


def listing_state(
    task: wire.Task,
    auto_accepts_after: timedelta,
    submitted_at: Callable[[wire.Task], datetime],
    *,
    payout_failed: bool,
) -> ListingState:
    ended_unpaid = task.status in _ENDED_UNPAID or (
        task.status == "suspended" and task.escrow_status == "refunded"
    )
    submissions: tuple[Submission, ...] = ()
    if state := _submission_state(task, ended_unpaid=ended_unpaid):
        at = submitted_at(task).astimezone(UTC)
        # A task has one worker and one proof, so the proof goes by the task's id.
        bare = Submission(id=task.id, state=state, submitted_at=at, auto_accept_at=at + auto_accepts_after)
        submissions = (_with_proof(replace(bare, worker=task.worker_id or None), task),)
    return ListingState(
        open=task.status in ("open", "claimed", "suspended") and not ended_unpaid,
        submissions=submissions,
        charged=Cost(payout=task.reward, fee=task.platform_fee) if task.status in APPROVED else Cost(),
        final=task.status == "completed" or (ended_unpaid and task.escrow_status in ("none", "refunded")),
        attention=_attention(task, ended_unpaid=ended_unpaid, payout_failed=payout_failed),
        payout_stuck=task.status == "payout_pending",
    )


def _submission_state(task: wire.Task, *, ended_unpaid: bool) -> SubmissionState | None:
    if task.status in APPROVED:
        return "overturned" if task.was_disputed else "paid"
    if task.status in DISPUTED:
        return "disputed"
    if task.status == "resolved" or (ended_unpaid and task.was_disputed):
        return "rejected"
    if task.status == "submitted":
        return "pending"
    if task.status == "suspended" and task.proof_of_work and not ended_unpaid:
        return "disputed" if task.was_disputed else "pending"
    return None


def _attention(task: wire.Task, *, ended_unpaid: bool, payout_failed: bool) -> str | None:
    if ended_unpaid and task.escrow_status == "released":
        return (
            f"GetterDone shows task {task.id} as {task.status}, yet its money as released. Ask its support."
        )
    if task.status == "suspended" and not ended_unpaid:
        return (
            f"GetterDone has suspended task {task.id}. Its money stays held until it is restored or refunded."
        )
    # A payout that is going well passes through this status too.
    if task.status == "payout_pending" and payout_failed:
        return f"Task {task.id} is approved, but GetterDone could not pay the worker. Each sweep tries again."
    return None


def _with_proof(bare: Submission, task: wire.Task) -> Submission:
    bare = replace(bare, ready=not task.checks_pending and task.status != "suspended")
    try:
        proof = wire.Proof.model_validate(task.proof_of_work)
    except ValidationError:
        proof = wire.Proof()
    media = [_media(task.id, url) for url in (*(proof.images or ()), *(proof.videos or ()))]
    unreadable = None
    if not media and not proof.text and (proof.model_extra or not proof.model_fields_set):
        unreadable = "GetterDone sent no proof in a shape that is known. Look at the task there."
    elif None in media:
        unreadable = "The proof links to a file that GetterDone does not serve, so it was not fetched."
    files = tuple(filter(None, media))
    return replace(bare, text=proof.text or "", files=files, unreadable=unreadable, doubt=_doubt(task))


def _doubt(task: wire.Task) -> str | None:
    try:
        flags = wire.Authenticity.model_validate(task.image_authenticity_result or {})
    except ValidationError:
        return "GetterDone's checks of the photos came in an unknown shape. Look at the task there."
    signs = [sign for flag, (fine, sign) in _FLAGS.items() if getattr(flags, flag) not in (None, *fine)]
    return f"GetterDone doubts that the photos are the worker's own: {'; '.join(signs)}." if signs else None


def _media(task_id: str, url: str) -> RemoteFile | None:
    """Only the path is kept, so no link can lead a download anywhere but this task's own media."""
    match = re.search(re.escape(task_path(task_id)) + r"/proof-media/([a-z]+)/([0-9]+)\Z", url)
    return RemoteFile(name=f"{match[1]}-{match[2]}", locator=match[0]) if match else None
