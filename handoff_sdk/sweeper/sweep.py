"""Driving the scheduler: for one pass over all that is due, or in the background until stopped."""

import threading
from collections.abc import Callable
from time import monotonic, sleep

from handoff_sdk.core.records import SweepReport
from handoff_sdk.core.tracebacks import log_unexpected
from handoff_sdk.sweeper.passes import DeliveryPass
from handoff_sdk.sweeper.scheduler import Job, Scheduler

#: In a long pass, how often to look for work that is more urgent than what waits.
_REFRESH_SECONDS = 30
_STOP_SECONDS = 4


def sweep(this: DeliveryPass, *, workers: int, linger_seconds: float = 0) -> SweepReport:
    """One worker uses no thread, which makes a run repeatable, but lets a stuck job hold up the rest.

    `linger_seconds` is for a process that is about to exit, which would kill a handler that is merely slow.
    """
    if workers == 1:
        while jobs := this.due():
            for job in jobs:
                job.run()
        for job in this.chores():
            job.run()
    else:
        scheduler = Scheduler()
        _drain(scheduler, this.due)
        chores = iter([this.chores()])
        _drain(scheduler, lambda: next(chores, []))
        _wind_down(scheduler, linger_seconds)
    if this.failure is not None:
        raise this.failure
    return this.report()


def _drain(scheduler: Scheduler, due: Callable[[], list[Job]]) -> None:
    """Finished work makes more due: a decided task has an outcome to deliver."""
    scheduler.offer(due())
    while scheduler.is_busy:
        until = monotonic() + _REFRESH_SECONDS
        scheduler.step(until)
        while not scheduler.is_idle and monotonic() < until:
            scheduler.step(until)
        scheduler.offer(due())


def _wind_down(scheduler: Scheduler, seconds: float) -> None:
    scheduler.offer([])
    until = monotonic() + seconds
    while not scheduler.is_empty and monotonic() < until:
        scheduler.step(until)


class Sweeper:
    def __init__(self, new_pass: Callable[[], DeliveryPass], every_seconds: float) -> None:
        self._new_pass = new_pass
        self._every_seconds = every_seconds
        self._scheduler = Scheduler()
        self._is_stopping = False
        self._thread = threading.Thread(target=self._run, name="handoff-sweeper", daemon=True)
        self._thread.start()

    def stop(self) -> None:
        """Waits a few seconds for what is under way. Anything cut short is repeated once its lease lapses."""
        self._is_stopping = True
        self._scheduler.interrupt()
        self._thread.join(_STOP_SECONDS + 1)

    def _run(self) -> None:
        while True:
            try:
                this = self._new_pass()
                self._scheduler.offer([*this.due(), *this.chores()])
                until = monotonic() + max(self._every_seconds, 0.01)
                while monotonic() < until and not self._is_stopping:
                    self._scheduler.step(until)
            except BaseException as error:
                # Such as an adapter that exits. A sweeper that stopped would let work pay itself.
                log_unexpected("A sweep failed, and will be repeated", error)
                sleep(min(self._every_seconds, 1))
            if self._is_stopping:
                return _wind_down(self._scheduler, _STOP_SECONDS)
