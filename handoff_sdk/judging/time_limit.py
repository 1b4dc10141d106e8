"""Waiting only so long for code that may never return. Time spent in a queue is not counted."""

import contextvars
import math
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import Future, wait
from contextlib import contextmanager
from typing import TypeVar

T = TypeVar("T")


class _Countdown:
    def __init__(self, seconds: float) -> None:
        self.resume(seconds)

    def resume(self, seconds: float) -> None:
        ends_at = time.monotonic() + seconds
        self.left: Callable[[], float] = lambda: ends_at - time.monotonic()

    def pause(self) -> None:
        seconds = self.left()
        self.left = lambda: seconds


_countdowns = contextvars.ContextVar[tuple[_Countdown, ...]]("countdowns", default=())


@contextmanager
def time_limit(seconds: float) -> Iterator[_Countdown]:
    """It binds only the work that asks `seconds_left`."""
    countdown = _Countdown(seconds)
    token = _countdowns.set((*_countdowns.get(), countdown))
    try:
        yield countdown
    finally:
        _countdowns.reset(token)


def seconds_left() -> float:
    return min((countdown.left() for countdown in _countdowns.get()), default=math.inf)


@contextmanager
def not_counted() -> Iterator[None]:
    for countdown in _countdowns.get():
        countdown.pause()
    try:
        yield
    finally:
        for countdown in _countdowns.get():
            countdown.resume(countdown.left())


def within(seconds: float, work: Callable[[], T]) -> T:
    """Raises `TimeoutError`. A thread cannot be stopped, so late work runs on, as a daemon."""
    result: Future[T] = Future()

    def run() -> None:
        try:
            result.set_result(work())
        except Exception as error:
            result.set_exception(error)
        except BaseException as error:
            # A check that calls `sys.exit` must not end the sweeper.
            result.set_exception(RuntimeError(type(error).__name__))

    with time_limit(seconds) as countdown:
        context = contextvars.copy_context()
    threading.Thread(target=context.run, args=(run,), name="handoff-check", daemon=True).start()
    while not result.done() and (left := countdown.left()) > 0:
        wait([result], left)
    return result.result(0)
