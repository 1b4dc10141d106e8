"""Sweeping in the background."""

import logging
import threading
from collections.abc import Callable

from handoff_sdk.runtime.context import Context
from handoff_sdk.sweeper import sweep

_WORKERS = 4
# A pass that is stuck on a slow check or download is joined by another. Leases keep them apart.
_TIMEOUT_SECONDS = 3.0
_MOST_AT_ONCE = 3

log = logging.getLogger("handoff_sdk")


class Sweeper:
    """Each part of a sweep has a loop of its own, so that one that hangs holds up no other."""

    def __init__(self, ctx: Context, every_seconds: float) -> None:
        self._ctx = ctx
        self._every_seconds = every_seconds
        self._stopping = threading.Event()
        parts = [*sweep.marketplace_parts(ctx, _WORKERS), *sweep.later_parts(ctx)]
        self._loops = [_started(self._repeat, part) for part in parts]

    def stop(self) -> None:
        """Returns once the passes under way have ended."""
        self._stopping.set()
        for loop in self._loops:
            loop.join()

    def _repeat(self, part: sweep.Part) -> None:
        running: list[threading.Thread] = []
        while True:
            running = [thread for thread in running if thread.is_alive()]
            if len(running) < _MOST_AT_ONCE:
                running.append(_started(self._run, part))
            running[-1].join(_TIMEOUT_SECONDS)
            if self._stopping.wait(self._every_seconds):
                break
        for thread in running:
            thread.join()

    def _run(self, part: sweep.Part) -> None:
        try:
            part()
        except Exception as error:
            # A sweeper that stopped would let work pay itself.
            log.error("A sweep failed, and will be repeated. %s", self._ctx.explain(error, "A sweep"))


def _started(target: Callable[[sweep.Part], None], part: sweep.Part) -> threading.Thread:
    thread = threading.Thread(target=target, args=[part], name="handoff-sweeper", daemon=True)
    thread.start()
    return thread
