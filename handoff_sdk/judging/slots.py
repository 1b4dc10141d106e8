"""Limiting how much memory-hungry work runs at once, without letting stuck work block the rest."""

import math
import os
import threading
import time
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager

from handoff_sdk.judging.time_limit import not_counted


class Slots:
    """First come, first served. A holder stops counting after `slow_seconds`, except towards `ceiling`."""

    def __init__(self, count: int, *, slow_seconds: float, ceiling: float = math.inf) -> None:
        self._count, self._slow_seconds, self._ceiling = count, slow_seconds, ceiling
        self._reset()
        if hasattr(os, "register_at_fork"):
            os.register_at_fork(after_in_child=self._reset)

    def _reset(self) -> None:
        self._changed = threading.Condition()
        self._queue: deque[object] = deque()
        self._slow_at: dict[object, float] = {}

    @contextmanager
    def hold(self) -> Iterator[None]:
        ticket = object()
        try:
            with not_counted():
                self._acquire(ticket)
            yield
        finally:
            with self._changed:
                self._slow_at.pop(ticket, None)
                self._changed.notify_all()

    def _acquire(self, ticket: object) -> None:
        with self._changed:
            self._queue.append(ticket)
            try:
                while True:
                    now = time.monotonic()
                    counted = [at - now for at in self._slow_at.values() if at > now]
                    has_room = len(counted) < self._count and len(self._slow_at) < self._ceiling
                    if has_room and self._queue[0] is ticket:
                        self._slow_at[ticket] = now + self._slow_seconds
                        return
                    self._changed.wait(min(counted, default=None))
            finally:
                self._queue.remove(ticket)
                self._changed.notify_all()
