"""Taking a submission in: copy its evidence into the store, and run the checks."""

from dataclasses import replace
from datetime import timedelta
from functools import partial

from handoff_sdk.core.marketplace import HostsAnswers, Marketplace, RemoteFile, Submission
from handoff_sdk.core.records import Judgement, StoredFile
from handoff_sdk.core.text import one_line, storable
from handoff_sdk.errors import MarketplaceError, MarketplaceRefused
from handoff_sdk.judging import memory, policy
from handoff_sdk.judging.evidence import MAX_FILE_BYTES, MAX_FILES, MAX_TEXT_CHARS, Evidence, EvidenceFile
from handoff_sdk.runtime.context import Context
from handoff_sdk.runtime.leases import Lease
from handoff_sdk.store import answers, evidence, submissions, timeline
from handoff_sdk.store.submissions import SubmissionRow
from handoff_sdk.store.tasks import TaskRow
from handoff_sdk.tasks.checks import TOO_MANY_FILES, run_checks, with_history, with_own_doubts

#: How long a failing download, or a marketplace's own checks, are waited for before a person is asked.
EVIDENCE_TIMEOUT = timedelta(minutes=30)
_NO_ANSWER = "The worker finished on the marketplace, but no answer reached the answer page."


def register(ctx: Context, lease: Lease, market: Marketplace, sent: Submission) -> SubmissionRow:
    hours = ctx.settings.marketplace_settings(lease.task.marketplace).decision_margin_hours
    margin = market.terms.decision_margin if hours is None else timedelta(hours=hours)
    row = SubmissionRow(
        task_id=lease.task.id,
        id=sent.id,
        state="pending",
        submitted_at=sent.submitted_at,
        first_seen_at=ctx.clock(),
        auto_accept_at=sent.auto_accept_at,
        decide_by=policy.decide_by(sent, margin),
        text="",
        files=[],
    )
    with lease.write() as conn:
        submissions.add(conn, row)
        detail = f"Submission {row.id} arrived."
        timeline.add(conn, row.task_id, row.first_seen_at, "submitted", detail, submission_id=row.id)
    return row


def examine(
    ctx: Context, lease: Lease, market: Marketplace, sent: Submission, row: SubmissionRow
) -> SubmissionRow:
    """The row with its judgement, or as it was if it is worth waiting for the evidence."""
    can_wait = sent.state == "pending" and ctx.clock() < min(
        row.decide_by, row.first_seen_at + EVIDENCE_TIMEOUT
    )
    if can_wait and not sent.ready:
        return row
    if isinstance(market, HostsAnswers):
        work = _stored_answer(ctx, row)
    else:
        work = _fetched(ctx, market, sent, can_wait=can_wait)
    text, files = work or ("", [])
    if sent.unreadable or work is None:
        judgement = Judgement(verdict="unsure", reason=ctx.sanitize(sent.unreadable or _NO_ANSWER))
    else:
        judgement = _with_doubts(ctx, _judge(ctx, lease.task, text, files), lease.task, sent)
    with lease.write() as conn:
        if work is None and answers.get(conn, row.task_id, row.id) is not None:
            # It arrived just now, and has woken the task for another look.
            return row
        submissions.update(conn, row.task_id, row.id, text=text, files=files, judgement=judgement)
        detail = f"Submission {row.id}: {judgement.verdict}."
        timeline.add(conn, row.task_id, ctx.clock(), "judged", detail, submission_id=row.id)
    return replace(row, text=text, files=files, judgement=judgement)


def _stored_answer(ctx: Context, row: SubmissionRow) -> tuple[str, list[StoredFile]] | None:
    with ctx.store.read() as conn:
        answer = answers.get(conn, row.task_id, row.id)
    return None if answer is None else (answer.text, answer.files)


def _fetched(
    ctx: Context, market: Marketplace, sent: Submission, *, can_wait: bool
) -> tuple[str, list[StoredFile]]:
    files = [_copy(ctx, market, file, can_wait=can_wait) for file in sent.files[:MAX_FILES]]
    if len(sent.files) > MAX_FILES:
        files.append(StoredFile(name="…", problem=TOO_MANY_FILES))
    return storable(sent.text[:MAX_TEXT_CHARS]), files


def _with_doubts(ctx: Context, judgement: Judgement, task: TaskRow, sent: Submission) -> Judgement:
    if judgement.verdict == "pass" and sent.doubt:
        doubt = ctx.sanitize(sent.doubt)
    elif judgement.verdict == "pass" and not sent.ready:
        doubt = "The marketplace has not finished its own checks."
    else:
        return with_own_doubts(judgement, sent.text, checks_altered=task.checks_altered)
    return judgement.model_copy(update={"verdict": "unsure", "reason": doubt})


@memory.one_large_file()
def _copy(ctx: Context, market: Marketplace, file: RemoteFile, *, can_wait: bool) -> StoredFile:
    name = one_line(file.name, 200)
    try:
        content = market.download(file, max_bytes=MAX_FILE_BYTES)
    except MarketplaceError as error:
        if can_wait and not isinstance(error, MarketplaceRefused):
            raise
        problem = "is too large to be checked" if error.code == "too_large" else "could not be downloaded"
        return StoredFile(name=name, problem=f"A file {problem}.")
    memory.release(len(content))
    with ctx.store.write() as conn:
        return StoredFile(
            name=name, sha256=evidence.keep(conn, content, ctx.clock()), size_bytes=len(content)
        )


def _judge(ctx: Context, task: TaskRow, text: str, files: list[StoredFile]) -> Judgement:
    def read(file: StoredFile) -> bytes:
        with ctx.store.read() as conn:
            return evidence.content(conn, file.sha256 or "")

    readable = tuple(EvidenceFile(file.name, partial(read, file), file.problem) for file in files)
    work = with_history(ctx, task, Evidence(text, readable, task.created_at))
    return run_checks(ctx, task.packet, work)
