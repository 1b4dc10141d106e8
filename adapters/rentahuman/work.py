"""Reading a submission's evidence, or saying why a person must."""

from dataclasses import replace
from datetime import UTC, datetime
from hashlib import sha256

from pydantic import HttpUrl, ValidationError

from handoff_sdk.adapters.rentahuman import wire
from handoff_sdk.adapters.rentahuman.terms import NAME, REVIEW_WINDOW, RentAHumanOptions
from handoff_sdk.core.marketplace import RemoteFile, Submission, SubmissionState

_LOOK = f"Look at the work on {NAME}."
_NOT_EVIDENCE = {"checks", "checkCoverage", "recommendation", "findings", "response"}


def read_work(
    sent: wire.Submission, state: SubmissionState, options: RentAHumanOptions, now: datetime
) -> Submission:
    try:
        work = wire.Work.model_validate(sent.model_extra)
    except ValidationError:
        return replace(
            _bare(sent, state, now), unreadable=f"The evidence is in a shape that is not recognised. {_LOOK}"
        )
    trusted = [found for file in work.files if (found := _upload(file, options))]
    text = "\n".join(filter(None, [work.notes, *(link.url for link in work.links or ())]))
    doubt = None
    if len(trusted) < len(work.files):
        doubt = "A file is on a host that `file_hosts` does not name, so it was not fetched."
    elif work.answers:
        doubt = "The submission has answers, whose shape is not known."
    elif not trusted and not text.strip():
        doubt = "No evidence was found, though it may be under a name that is not recognised."
    elif not (trusted and text.strip()) and _may_hide_evidence(work):
        doubt = "Some of the evidence may be under a name that is not recognised."
    elif sent.status == "redo_requested":
        doubt = "Someone has asked the worker to do it again."
    return replace(
        _bare(sent, state, work.submitted_at.astimezone(UTC)),
        text=text,
        files=tuple(trusted),
        revision=_revision(work),
        unreadable=doubt and f"{doubt} {_LOOK}",
    )


def _revision(work: wire.Work) -> str:
    """A redo adds to the evidence. Files are only counted, because their URLs may be signed afresh."""
    parts = (work.submitted_at.timestamp(), work.notes or "", len(work.files), len(work.links or ()))
    return sha256(ascii(parts).encode()).hexdigest()[:16]


def _may_hide_evidence(work: wire.Work) -> bool:
    """Whether an unknown key holds more than an id, a time or a flag."""
    return any(
        " " in value or "/" in value if isinstance(value, str) else isinstance(value, list | dict) and value
        for key, value in (work.model_extra or {}).items()
        if key not in _NOT_EVIDENCE
    )


def _bare(sent: wire.Submission, state: SubmissionState, at: datetime) -> Submission:
    return Submission(
        id=sent.id,
        state=state,
        submitted_at=at,
        auto_accept_at=at + REVIEW_WINDOW,
        awaiting_fix=state == "pending" and sent.status == "redo_requested",
    )


def _upload(file: wire.KeyedFile | wire.Link, options: RentAHumanOptions) -> RemoteFile | None:
    name = file.name or "file"
    if isinstance(file, wire.KeyedFile):
        return RemoteFile(name=name, locator=file.download_path)
    return RemoteFile(name=name, locator=file.url) if _is_an_upload(file.url, options) else None


def _is_an_upload(url: str, options: RentAHumanOptions) -> bool:
    """It is unconfirmed that a worker cannot choose a file's URL, so only known hosts are trusted."""
    try:
        found, base = HttpUrl(url), options.base_url
    except ValidationError:
        return False
    if (found.scheme, found.host, found.port) == (base.scheme, base.host, base.port):
        return url.startswith(f"{base.scheme}://{base.host}") and "\\" not in url
    known = found.host in options.file_hosts or str(found.host).endswith(f".{base.host}")
    return known and url.startswith(f"https://{found.host}/")
