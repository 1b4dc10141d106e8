"""Timing contenders in turn, and saying how each figure stands against its target."""

import statistics
import time
from typing import NamedTuple


class Figure(NamedTuple):
    work: str
    result: str
    target: str
    met: bool
    #: A lost webhook or a passed cap is a fault. A ratio depends on the machine, so it is only reported.
    is_required: bool = True

    def __str__(self):
        return f"{'met' if self.met else 'MISSED':7}{self.work}: {self.result}; target {self.target}"


def interleaved(rounds, *actions, clock=time.perf_counter):
    """Each action's median seconds. They take turns, and turns at going first, so all meet the same load."""
    timed = [(action, []) for action in actions]
    for action in actions:
        action()
    for turn in range(rounds):
        first = turn % len(timed)
        for action, taken in timed[first:] + timed[:first]:
            began = clock()
            action()
            taken.append(clock() - began)
    return [statistics.median(taken) for _, taken in timed]


def ratio(work, ours, theirs, *, at_most=None):
    result = f"{ours / theirs:.2f}x ({_duration(ours)} against {_duration(theirs)})"
    if at_most is None:
        return Figure(work, result, "none", True)
    return Figure(work, result, f"at most {at_most}x", ours / theirs <= at_most, is_required=False)


def _duration(seconds):
    return f"{seconds * 1e3:.2f} ms" if seconds >= 1e-4 else f"{seconds * 1e6:.1f} µs"
