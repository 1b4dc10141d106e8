"""Keeping a sweeper small while several of its threads handle large files."""

import ctypes
import gc
import platform
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager

#: Past this, memory gives way to time: a stalled download must not hold up other submissions.
_TIMEOUT_SECONDS = 3
_M_MMAP_THRESHOLD = -3
_LARGE_BLOCK_BYTES = 2**20
_turn = threading.Lock()
_turn_began = 0.0


@contextmanager
def one_large_file() -> Iterator[None]:
    """Threads take turns at holding a whole file or its pixels."""
    has_turn = _take_turn()
    try:
        yield
    finally:
        if has_turn:
            _turn.release()


def _take_turn() -> bool:
    """Patience runs from the start of the holder's turn, so a stall is not waited for at every file."""
    global _turn_began
    left = _turn_began + _TIMEOUT_SECONDS - time.monotonic()
    has_turn = _turn.acquire(timeout=max(left, 0))
    if has_turn:
        _turn_began = time.monotonic()
    return has_turn


def release(size_bytes: int) -> None:
    """An HTTP response refers to itself, so its body outlives its last use until a collection."""
    if size_bytes >= _LARGE_BLOCK_BYTES:
        gc.collect()


def return_large_blocks() -> None:
    """Left alone, glibc keeps freed blocks of up to 32 MB, separately for each thread.

    This changes the whole process, so only our own commands call it, and never the library.
    """
    if platform.libc_ver()[0] == "glibc":
        ctypes.CDLL(None).mallopt(_M_MMAP_THRESHOLD, _LARGE_BLOCK_BYTES)
