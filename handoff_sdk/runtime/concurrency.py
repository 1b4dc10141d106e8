"""Running jobs side by side."""

import threading
from collections import deque
from collections.abc import Callable, Sequence
from concurrent.futures import Future, wait
from contextlib import suppress
from contextvars import copy_context
from typing import TypeVar

T = TypeVar("T")


def run_concurrently(jobs: Sequence[Callable[[], T]], *, at_once: int | None = None) -> list[T]:
    """The jobs' results, in order. One at a time uses no thread, which makes a run repeatable."""
    threads = min(len(jobs), at_once or len(jobs))
    if threads <= 1:
        return [job() for job in jobs]
    results = [Future[T]() for _ in jobs]
    waiting = deque(zip(jobs, results, strict=True))
    # Daemons, since a `ThreadPoolExecutor` would hold up exit until a stuck job ended.
    for _ in range(threads):
        threading.Thread(
            target=copy_context().run, args=[_work, waiting], name="handoff-sweep", daemon=True
        ).start()
    wait(results)
    return [result.result() for result in results]


def _work(waiting: deque[tuple[Callable[[], T], Future[T]]]) -> None:
    with suppress(IndexError):
        while True:
            job, result = waiting.popleft()
            try:
                result.set_result(job())
            except BaseException as error:
                result.set_exception(error)
