"""Taking a worker's answer ourselves, for a marketplace whose submissions hold none."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import datetime
from functools import partial
from typing import IO

from sqlalchemy import Connection

from handoff_sdk.core.marketplace import HostsAnswers, Listing
from handoff_sdk.core.records import StoredFile
from handoff_sdk.core.text import one_line, storable
from handoff_sdk.errors import MarketplaceRefused, NotFound, WrongState
from handoff_sdk.runtime.context import Context
from handoff_sdk.server.answer_sheet import Sheet, sheet_for
from handoff_sdk.server.lookups import Lookups
from handoff_sdk.store import answers, evidence, submissions, tasks, timeline
from handoff_sdk.store.answers import AnswerRow
from handoff_sdk.store.tasks import TaskRow


@dataclass(frozen=True)
class Claim:
    """Who a visitor says they are. Anyone can say anything."""

    task_id: str
    submission_id: str
    worker_id: str


@dataclass(frozen=True)
class Upload:
    name: str
    content: IO[bytes]


@dataclass(frozen=True)
class Fix:
    """The work was sent back, and the worker may answer again."""

    reason: str
    due_at: datetime
    earlier: AnswerRow | None


@dataclass(frozen=True)
class Assignment:
    claim: Claim
    listing: Listing
    listing_id: str
    market: HostsAnswers
    #: The completion code, if this worker has already answered and no fix is awaited.
    earned_code: str | None = field(repr=False)
    sheet: Sheet
    #: Whether an answer can still be handed in.
    is_wanted: bool
    fix: Fix | None

    @property
    def earlier(self) -> AnswerRow | None:
        return self.fix.earlier if self.fix else None


class AnswerDesk:
    """Call `look_up`, then `confirm`, then `hand_in`."""

    def __init__(self, ctx: Context) -> None:
        self._ctx = ctx
        self._lookups = Lookups(ctx.clock)

    def look_up(self, claim: Claim) -> Assignment:
        """Asks only the store. Raises `NotFound` or `MarketplaceRefused`."""
        with self._ctx.store.read() as conn:
            task = tasks.get(conn, claim.task_id)
            market = self._ctx.marketplace_of(task)
            if task.listing_id is None or not isinstance(market, HostsAnswers):
                raise NotFound(f"Task {task.id} has no answer page.")
            code, fix = _standing(conn, task, claim, self._ctx.clock())
            is_wanted = _is_wanted(conn, task, claim)
        listing = task.public_listing
        sheet = sheet_for(task.packet.checks, listing)
        return Assignment(claim, listing, task.listing_id, market, code, sheet, is_wanted, fix)

    def confirm(self, assignment: Assignment) -> str:
        """The completion code, not yet to be shown, if the marketplace says the place is this worker's."""
        if assignment.earlier is not None:
            # It was confirmed for the first answer, and a marketplace may not confirm a finished place.
            return assignment.earlier.completion_code
        claim = assignment.claim
        ask = partial(assignment.market.completion_code, assignment.listing_id)
        return self._lookups.code(claim.task_id, claim, lambda: ask(claim.submission_id, claim.worker_id))

    def hand_in(self, claim: Claim, code: str, text: str, uploads: Sequence[Upload]) -> str:
        """Store the answer, unless an earlier one stands, and return the code to show."""
        now = self._ctx.clock()
        with self._ctx.store.write() as conn:
            # The lock makes a double click wait, so that the second answer's files are never kept.
            task = tasks.get(conn, claim.task_id, lock=True)
            earned, fix = _standing(conn, task, claim, now)
            if earned is not None:
                return earned
            if not _is_wanted(conn, task, claim):
                raise WrongState(f"Task {task.id} takes no answer for this place any more.")
            earlier = fix.earlier if fix else None
            answer = AnswerRow(
                **vars(claim),
                completion_code=code,
                answered_at=now,
                text=storable(text),
                files=[_keep(conn, upload, now) for upload in uploads] or (earlier.files if earlier else []),
            )
            answers.add(conn, answer)
            detail = f"Submission {claim.submission_id} was answered."
            timeline.add(conn, task.id, now, "answered", detail, submission_id=claim.submission_id)
            if (row := submissions.get(conn, task.id, claim.submission_id)) is not None:
                # For work that was sent back, the sweep sees the new revision and keeps the earlier version.
                if row.fix_reason is None:
                    # The worker finished on the marketplace first, so it was judged without this answer.
                    submissions.update(conn, task.id, row.id, judgement=None, attempts=0, retry_at=None)
                tasks.wake(conn, task.id, now)
        return code


def _standing(conn: Connection, task: TaskRow, claim: Claim, now: datetime) -> tuple[str | None, Fix | None]:
    """The code of an answer that stands, or the fix that is awaited, or neither."""
    answer = answers.get(conn, claim.task_id, claim.submission_id)
    if answer is not None and answer.worker_id != claim.worker_id:
        raise MarketplaceRefused("This place is another worker's.")
    row = submissions.get(conn, task.id, claim.submission_id)
    if row is not None and row.fix_due_at is not None and now < row.fix_due_at:
        is_unchanged = answer is None or answer.revision == row.revision
        # With no answer stored, only the marketplace's word ties the place to this worker.
        is_theirs = answer is not None or row.worker == claim.worker_id
        if is_unchanged and is_theirs and _is_wanted(conn, task, claim):
            return None, Fix(row.fix_reason or "", row.fix_due_at, answer)
    return None if answer is None else answer.completion_code, None


def _is_wanted(conn: Connection, task: TaskRow, claim: Claim) -> bool:
    """A passed deadline is no bar: whoever took a place before it may still finish."""
    row = submissions.get(conn, task.id, claim.submission_id)
    is_settled = row is not None and (row.decision is not None or row.state != "pending")
    return task.ended_at is None and not is_settled


def _keep(conn: Connection, upload: Upload, now: datetime) -> StoredFile:
    upload.content.seek(0)
    content = upload.content.read()
    return StoredFile(
        name=one_line(upload.name, 200), sha256=evidence.keep(conn, content, now), size_bytes=len(content)
    )
