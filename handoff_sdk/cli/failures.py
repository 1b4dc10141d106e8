"""Errors, exit statuses and log lines."""

import logging
import re
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress

import typer

from handoff_sdk.cli.options import load_settings, shared
from handoff_sdk.cli.output import as_json, write
from handoff_sdk.core.text import one_line, strip_control_chars
from handoff_sdk.core.tracebacks import log_unexpected
from handoff_sdk.errors import HandoffError, InvalidInput, SpendRefused

log = logging.getLogger("handoff_sdk")

_BEFORE_FRAME = re.compile(r'\n  (?=File ".+", line \d+, in \S+$)', re.MULTILINE)


def exit_status(error: Exception, args: Sequence[str]) -> int:
    """Report `error` in the form that was asked for."""
    wants_json = shared().json
    if isinstance(error, typer.TyperException):
        # Parsing may have stopped before it reached the option.
        wants_json = "--json" in args
        command = getattr(getattr(error, "ctx", None), "command_path", "handoff")
        error = InvalidInput(f"{error.format_message()} See `{command} --help`.", code="usage")
    if not isinstance(error, HandoffError):
        log_unexpected("The command failed", error)
        error = HandoffError(_describe_unexpected(error), code="unexpected")
    if wants_json:
        write(as_json({"error": error.to_dict()}))
    else:
        label = "Refused" if isinstance(error, SpendRefused) else "Error"
        print(f"{label}: {strip_control_chars(error.message)}", file=sys.stderr)
    return 3 if isinstance(error, SpendRefused) else 2 if isinstance(error, InvalidInput) else 1


def _describe_unexpected(error: Exception) -> str:
    detail = ""
    # Its words may hold a secret, so they are shown only if they can be redacted.
    with suppress(Exception):
        detail = ": " + one_line(load_settings().redactor().redact(str(error), secrets_only=True).text)
    return f"Unexpected {type(error).__name__}{detail}"


class _OneLine(logging.Formatter):
    """Only a traceback's frames get lines of their own, indented so that none can pass for a record."""

    def format(self, record: logging.LogRecord) -> str:
        lines = [one_line(part, 2000) for part in _BEFORE_FRAME.split(record.getMessage())]
        return f"{record.levelname.capitalize()}: " + "\n  ".join(lines)


@contextmanager
def logging_to_stderr() -> Iterator[None]:
    handler = logging.StreamHandler(sys.stderr)
    handler.setLevel(logging.WARNING)
    handler.setFormatter(_OneLine())
    logging.root.addHandler(handler)
    try:
        yield
    finally:
        logging.root.removeHandler(handler)


@contextmanager
def logging_all_but() -> Iterator[list[str]]:
    """Hold log lines back until the block ends, then drop those that repeat what was added to the list."""
    held: list[logging.LogRecord] = []
    shown: list[str] = []

    def hold(record: logging.LogRecord) -> bool:
        held.append(record)
        return False

    log.addFilter(hold)
    try:
        yield shown
    finally:
        log.removeFilter(hold)
        for record in held:
            if not record.getMessage().endswith(tuple(shown)):
                log.handle(record)
