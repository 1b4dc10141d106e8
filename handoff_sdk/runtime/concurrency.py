"""Running jobs side by side."""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

T = TypeVar("T")


def run_concurrently(jobs: Sequence[Callable[[], T]], *, at_once: int | None = None) -> list[T]:
    """The jobs' results, in order. One at a time uses no thread, which makes a run repeatable."""
    threads = min(len(jobs), at_once or len(jobs))
    if threads <= 1:
        return [job() for job in jobs]
    with ThreadPoolExecutor(threads, thread_name_prefix="handoff-sweep") as pool:
        return [running.result() for running in [pool.submit(job) for job in jobs]]
