"""`Tripwire.observe` against sorted JSON plus SHA-256, as a ratio of CPU time. Fails above 1.5."""

import hashlib
import json
import sys
import time
from statistics import median

from handoff_sdk.escalation import Budget, Tripwire

LIMIT = 1.5


def baseline(tool, args):
    return hashlib.sha256(json.dumps([tool, args], sort_keys=True).encode()).hexdigest()


def cost(observe, calls):
    started = time.process_time()
    for args in calls:
        observe("search", args)
    return time.process_time() - started


def ratio(calls):
    wire = Tripwire(Budget(10**9, 10**9, stall_steps=None))
    return median(cost(wire.observe, calls) / cost(baseline, calls) for _ in range(9))


if __name__ == "__main__":
    ratios = {
        "small": ratio([{"query": "opening hours", "page": n} for n in range(5000)]),
        "10 kB": ratio([{"body": "word " * 2000, "page": n} for n in range(1000)]),
    }
    for name, value in ratios.items():
        print(f"{name}: {value:.2f} times the baseline")
    sys.exit(max(ratios.values()) > LIMIT)
