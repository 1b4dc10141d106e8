"""Which rung comes next. No I/O."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import get_args

from handoff_sdk.errors import InvalidInput
from handoff_sdk.escalation.failures import Rung, ToolError

RUNGS: tuple[Rung, ...] = get_args(Rung)
_MAX_ATTEMPTS = 100
_MAX_WAIT_SECONDS = 86_400


@dataclass(frozen=True, kw_only=True)
class Bounds:
    """How many attempts each rung gets after the first failure, and how long a retry may wait."""

    retry: int = 2
    replan: int = 1
    specialist: int = 1
    backoff_seconds: float = 1.0
    max_backoff_seconds: float = 30.0

    def __post_init__(self) -> None:
        for rung in RUNGS[:-1]:
            if type(count := getattr(self, rung)) is not int or not 0 <= count <= _MAX_ATTEMPTS:
                raise InvalidInput(f"{rung} must be a whole number from 0 to {_MAX_ATTEMPTS}.")
        for name in ("backoff_seconds", "max_backoff_seconds"):
            if type(wait := getattr(self, name)) not in (int, float) or not 0 <= wait <= _MAX_WAIT_SECONDS:
                raise InvalidInput(f"{name} must be a number from 0 to {_MAX_WAIT_SECONDS}.")


def next_rung(failure: ToolError, climbed: Sequence[Rung], bounds: Bounds) -> Rung:
    """The lowest rung that suits `failure` and has attempts left. A climb never descends, so it ends."""
    lowest = max(map(RUNGS.index, (failure.entry, *climbed)))
    for rung in RUNGS[lowest:-1]:
        too_long = rung == "retry" and failure.retry_after_seconds > bounds.max_backoff_seconds
        if climbed.count(rung) < getattr(bounds, rung) and not too_long:
            return rung
    return "person"


def backoff_seconds(failure: ToolError, retries: int, bounds: Bounds, jitter: float) -> float:
    """The wait after `retries` earlier retries. `jitter`, from 0 to 1, keeps agents out of step."""
    longest = min(bounds.backoff_seconds * 2.0**retries, bounds.max_backoff_seconds)
    return max(longest * (1 + jitter) / 2, failure.retry_after_seconds)
