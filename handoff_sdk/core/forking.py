"""Surviving `fork`, which copies connections and held locks, but none of the other threads."""

import logging
import os
import sys
import threading
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, TypeVar
from weakref import WeakKeyDictionary

_Owner = TypeVar("_Owner")

_MAX_WAIT_SECONDS = 60

log = logging.getLogger("handoff_sdk")

_resets: WeakKeyDictionary[Any, Callable[[Any], None]] = WeakKeyDictionary()


def reset_in_child(owner: _Owner, reset: Callable[[_Owner], None]) -> None:
    """For as long as `owner` lives, a forked child starts by calling `reset(owner)`."""
    _resets[owner] = reset


class Lock:
    """A lock that is free in a forked child, unless the thread that forked holds it."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._holder: int | None = None
        reset_in_child(self, Lock._free)

    def __enter__(self) -> None:
        self._lock.acquire()
        self._holder = threading.get_ident()

    def __exit__(self, *exc_info: object) -> None:
        self._holder = None
        self._lock.release()

    def _free(self) -> None:
        if self._holder != threading.get_ident():
            self._lock, self._holder = threading.Lock(), None


class _Gate:
    def __init__(self) -> None:
        self._changed = threading.Condition()
        self._depths: Counter[int] = Counter()
        self._waiting_forks = 0

    @contextmanager
    def delaying_forks(self) -> Iterator[None]:
        """A fork by another thread waits for this block, whose state a child could not reset.

        SQLite's record of its file locks is such state, and so is a half-finished import.
        Enter it before taking any lock that is also taken inside it.
        """
        thread = threading.get_ident()
        with self._changed:
            while self._waiting_forks and thread not in self._depths:
                self._changed.wait()
            self._depths[thread] += 1
        try:
            yield
        finally:
            with self._changed:
                self._depths[thread] -= 1
                if self._depths[thread] <= 0:
                    del self._depths[thread]
                    if self._waiting_forks:
                        self._changed.notify_all()

    def before_fork(self) -> None:
        self._changed.acquire()
        self._waiting_forks += 1
        forker = {threading.get_ident()}
        if not self._changed.wait_for(lambda: self._depths.keys() <= forker, _MAX_WAIT_SECONDS):
            log.warning("Forking while another thread is stuck. The child may find the store locked.")

    def after_fork_in_parent(self) -> None:
        self._waiting_forks -= 1
        self._changed.notify_all()
        self._changed.release()

    def after_fork_in_child(self) -> None:
        forker = threading.get_ident()
        self._changed, self._waiting_forks = threading.Condition(), 0
        self._depths = +Counter({forker: self._depths[forker]})
        for owner, reset in list(_resets.items()):
            reset(owner)


_gate = _Gate()
delaying_forks = _gate.delaying_forks

if sys.platform != "win32":
    os.register_at_fork(
        before=_gate.before_fork,
        after_in_parent=_gate.after_fork_in_parent,
        after_in_child=_gate.after_fork_in_child,
    )
