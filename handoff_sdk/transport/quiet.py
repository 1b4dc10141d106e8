"""Keeps our requests out of httpx's logs, which hold whole URLs and `Location` headers."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

_ours: ContextVar[bool] = ContextVar("handoff_sdk_request", default=False)


def _is_not_ours(_record: logging.LogRecord) -> bool:
    return not _ours.get()


# A logger's filter does not cover its children, so each is named.
for _name in ("httpx", "httpcore.http11", "httpcore.http2", "httpcore.proxy", "httpcore.socks"):
    logging.getLogger(_name).addFilter(_is_not_ours)


@contextmanager
def unlogged() -> Iterator[None]:
    """Silence httpx in this thread only, so that the application's own requests are still logged."""
    token = _ours.set(True)
    try:
        yield
    finally:
        _ours.reset(token)
