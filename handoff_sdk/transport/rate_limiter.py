"""Keeping under a marketplace's published rate limit."""

from collections import deque
from datetime import datetime, timedelta

from handoff_sdk.core import forking
from handoff_sdk.core.clock import is_too_far_ahead

_MINUTE = timedelta(minutes=1)


class RateLimiter:
    """At most `per_minute` requests in any minute, across the threads of one process."""

    def __init__(self, per_minute: int) -> None:
        self._turns: deque[datetime] = deque(maxlen=per_minute)
        self._lock = forking.Lock()

    def book(self, now: datetime) -> float | None:
        """Take the next turn, and return the seconds until it. Over a minute off, take none: None."""
        with self._lock:
            if self._turns and is_too_far_ahead(self._turns[-1], now, _MINUTE):
                self._turns.clear()
            is_full = len(self._turns) == self._turns.maxlen
            turn = max(now, self._turns[0] + _MINUTE) if is_full else now
            if turn - now > _MINUTE:
                return None
            self._turns.append(turn)
        return (turn - now).total_seconds()
