"""Trying a packet's checks on local evidence. No marketplace is asked, and nothing is stored or spent."""

from collections.abc import Iterable
from os import PathLike
from pathlib import Path

from handoff_sdk.core.listing import build_listing
from handoff_sdk.core.packet import Handoff
from handoff_sdk.core.privacy import scrub
from handoff_sdk.core.records import Judgement
from handoff_sdk.core.text import one_line, storable
from handoff_sdk.errors import InvalidInput
from handoff_sdk.judging.evidence import MAX_FILE_BYTES, MAX_FILES, MAX_TEXT_CHARS, Evidence, EvidenceFile
from handoff_sdk.workflows import intake
from handoff_sdk.workflows.context import Context

FilePath = str | PathLike[str]


def try_checks(ctx: Context, packet: Handoff, text: str, paths: Iterable[FilePath] | FilePath) -> Judgement:
    if not isinstance(text, str):
        raise InvalidInput("text must be a string.")
    files = [_local(path) for path in ([paths] if isinstance(paths, str | PathLike) else paths)]
    if len(files) > MAX_FILES:
        files[MAX_FILES:] = [EvidenceFile("…", bytes, intake.TOO_MANY_FILES)]
    now = ctx.clock()
    # Built only to learn whether redaction would hide part of a check from the worker.
    draft = build_listing(
        packet, redactor=ctx.redactor, reference="", payout=0, currency="GBP", now=now, publish_history=False
    )
    work = Evidence(storable(text[:MAX_TEXT_CHARS]), tuple(files), now)
    judgement = intake.run_checks(ctx, scrub(packet, ctx.redactor), work)
    return intake.with_own_doubts(judgement, text, checks_altered=draft.checks_altered)


def _local(given: object) -> EvidenceFile:
    if not isinstance(given, str | PathLike):
        raise InvalidInput(f"files must be paths, and one is a {type(given).__name__}.")
    path = Path(given)
    try:
        if path.exists() and not path.is_file():
            raise InvalidInput(f"{path} is not a file.")
        path.open("rb").close()
        too_large = path.stat().st_size > MAX_FILE_BYTES
    except OSError as error:
        raise InvalidInput(f"{path} cannot be read: {error.strerror}.") from None
    name = one_line(path.name, 200)
    if too_large:
        return EvidenceFile(name, bytes, "A file is too large to be checked.")
    return EvidenceFile(name, path.read_bytes)
