"""Limiting the answer page's look-ups, so that strangers cannot use up a marketplace's rate limit."""

import threading
from collections.abc import Callable, Hashable
from dataclasses import dataclass, field
from datetime import datetime, timedelta

from handoff_sdk.core import forking
from handoff_sdk.core.clock import Clock
from handoff_sdk.errors import MarketplaceUnavailable

#: Failed look-ups a minute. The first is lower, so that one leaked link cannot block all.
LOOKUPS_PER_TASK = 20
LOOKUPS_IN_ALL = 60
_WINDOW = timedelta(minutes=1)
_MAX_WAIT_SECONDS = 10


@dataclass(frozen=True)
class _Finished:
    at: datetime
    task_id: str
    claim: Hashable
    #: None if it failed.
    code: str | None = field(repr=False)


class Lookups:
    """Only failures count. A success is remembered instead, so a real place costs one look-up a minute."""

    def __init__(self, clock: Clock) -> None:
        self._clock = clock
        self._finished: list[_Finished] = []
        self._reset()
        forking.reset_in_child(self, Lookups._reset)

    def _reset(self) -> None:
        self._changed = threading.Condition()
        #: The task of each claim that is being looked up.
        self._pending: dict[Hashable, str] = {}

    def code(self, task_id: str, claim: Hashable, look_up: Callable[[], str]) -> str:
        with self._changed:
            while (code := self._known_code(claim)) is None:
                failed = [done.task_id for done in self._finished if done.code is None]
                # Those under way may yet fail, so they hold a place that others wait for.
                if claim not in self._pending and _has_room(task_id, [*failed, *self._pending.values()]):
                    break
                if not _has_room(task_id, failed) or not self._changed.wait(_MAX_WAIT_SECONDS):
                    raise MarketplaceUnavailable("Too many places were looked up in the last minute.")
            if code is not None:
                return code
            self._pending[claim] = task_id
        try:
            code = look_up()
            return code
        finally:
            with self._changed:
                del self._pending[claim]
                self._changed.notify_all()
                self._finished.append(_Finished(self._clock(), task_id, claim, code))

    def _known_code(self, claim: Hashable) -> str | None:
        now = self._clock()
        self._finished = [done for done in self._finished if abs(now - done.at) < _WINDOW]
        return next((done.code for done in self._finished if done.claim == claim and done.code), None)


def _has_room(task_id: str, counted: list[str]) -> bool:
    return counted.count(task_id) < LOOKUPS_PER_TASK and len(counted) < LOOKUPS_IN_ALL
