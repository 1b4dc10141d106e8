"""Keeping a sweeper small while several of its threads handle large files."""

import ctypes
import gc
import platform
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache

#: Past this, memory gives way to time: a stalled download must not hold up other submissions.
_PATIENCE_SECONDS = 3
_M_MMAP_THRESHOLD = -3
_LARGE_BLOCK_BYTES = 2**20
_turn = threading.Lock()


@contextmanager
def one_large_file() -> Iterator[None]:
    """Threads take turns at holding a whole file or its pixels."""
    _return_large_blocks()
    has_turn = _turn.acquire(timeout=_PATIENCE_SECONDS)
    try:
        yield
    finally:
        if has_turn:
            _turn.release()


def release(size_bytes: int) -> None:
    """An HTTP response refers to itself, so its body outlives its last use until a collection."""
    if size_bytes >= _LARGE_BLOCK_BYTES:
        gc.collect()


@cache
def _return_large_blocks() -> None:
    """Left alone, glibc keeps freed blocks of up to 32 MB, separately for each thread."""
    if platform.libc_ver()[0] == "glibc":
        ctypes.CDLL(None).mallopt(_M_MMAP_THRESHOLD, _LARGE_BLOCK_BYTES)
