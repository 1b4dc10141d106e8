"""Logging a bug so that it can be found. An exception's message may quote a secret, so it is left out."""

import logging
import traceback

log = logging.getLogger("handoff_sdk")


def log_unexpected(what: str, error: BaseException) -> None:
    """Logs `what`, the exception's type, and a line for each frame."""
    frames = "".join(
        f'\n  File "{frame.f_code.co_filename}", line {line}, in {frame.f_code.co_name}'
        for frame, line in traceback.walk_tb(error.__traceback__)
    )
    log.error("%s Unexpected %s.%s", what.rstrip(".") + ".", type(error).__name__, frames)
