"""Time is passed in, so that tests and the sandbox can move it."""

from collections.abc import Callable
from datetime import UTC, datetime, timedelta

Clock = Callable[[], datetime]


#: How far two hosts' clocks may honestly differ.
MAX_SKEW = timedelta(minutes=5)


def system_clock() -> datetime:
    return datetime.now(UTC)


def is_too_far_ahead(stored: datetime, now: datetime, longest_wait: timedelta = timedelta(0)) -> bool:
    """Whether only a clock that ran fast could have written this time, which must then not be waited for."""
    return stored > now + longest_wait + MAX_SKEW


def must_wait(until: datetime | None, now: datetime, longest_wait: timedelta) -> bool:
    return until is not None and now < until and not is_too_far_ahead(until, now, longest_wait)
