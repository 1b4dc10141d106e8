"""Many processes spending one key's month at once."""

import multiprocessing
import time
from collections import Counter

from handoff_sdk import SpendRefused
from tests.benchmarks import shop
from tests.benchmarks.measure import Figure

PROCESSES = 32
TRIES_EACH = 10
FIT = 200
_TIMEOUT_SECONDS = 120


def figures(home, url):
    cap = FIT * shop.TASK_PENCE
    with shop.open_client(home, url) as client:
        shop.allow_spending(client, monthly_cap_pence=cap)
        batches = [shop.reserving(client, TRIES_EACH) for _ in range(PROCESSES)]
        # Forked, since starting this many interpreters would take longer than the race.
        forking = multiprocessing.get_context("fork")
        start, results = forking.Barrier(PROCESSES + 1, timeout=_TIMEOUT_SECONDS), forking.Queue()
        racers = [forking.Process(target=_race, args=[client, each, start, results]) for each in batches]
        for racer in racers:
            racer.start()
        start.wait()
        began = time.perf_counter()
        endings = sum((results.get(timeout=_TIMEOUT_SECONDS) for _ in racers), Counter())
        seconds = time.perf_counter() - began
        for racer in racers:
            racer.join()
        held, problems = client.spend().reserved_pence, client.finance.verify().problems
    expected = {"reserved": FIT, "monthly_cap": PROCESSES * TRIES_EACH - FIT}
    yield Figure(
        f"{PROCESSES} processes on one key on PostgreSQL",
        f"{held:,}p held of {cap:,}p in {seconds:.1f} s, {dict(endings)}, {len(problems)} ledger faults",
        "exact, with no errors",
        held == cap and endings == expected and not problems,
    )


def _race(client, reserve, start, results):
    client.spend()
    start.wait()
    results.put(Counter(_ending(reserve) for _ in range(TRIES_EACH)))


def _ending(reserve):
    try:
        reserve()
    except SpendRefused as refusal:
        return refusal.code
    except Exception as error:
        return repr(error)
    return "reserved"
