"""Waiting only so long for code that may never return."""

import contextvars
import threading
from collections.abc import Callable
from concurrent.futures import Future
from typing import TypeVar

T = TypeVar("T")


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

    context = contextvars.copy_context()
    threading.Thread(target=context.run, args=(run,), name="handoff-check", daemon=True).start()
    return result.result(seconds)
