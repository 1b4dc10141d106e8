"""Sweeping in the background."""

import logging
import threading

from handoff_sdk.workflows import sweeping
from handoff_sdk.workflows.context import Context

_WORKERS = 4

log = logging.getLogger("handoff_sdk")


class Sweeper:
    """One loop for each marketplace, so that one that hangs does not hold up the others' next pass."""

    def __init__(self, ctx: Context, every_seconds: float) -> None:
        self._ctx = ctx
        self._every_seconds = every_seconds
        self._stopping = threading.Event()
        self._threads = [
            threading.Thread(target=self._run, args=[name], name=f"handoff-sweeper-{name}", daemon=True)
            for name in ctx.marketplace_names
        ]
        for thread in self._threads:
            thread.start()

    def stop(self) -> None:
        """Returns once the passes under way have ended."""
        self._stopping.set()
        for thread in self._threads:
            thread.join()

    def _run(self, marketplace: str) -> None:
        while True:
            try:
                sweeping.sweep(self._ctx, workers=_WORKERS, only=[marketplace])
            except Exception as error:
                # A sweeper that stopped would let work pay itself.
                log.error("A sweep failed, and will be repeated. %s", self._ctx.quotable(error))
            if self._stopping.wait(self._every_seconds):
                return
