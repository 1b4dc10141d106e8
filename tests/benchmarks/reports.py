"""Whether a month's report slows as other months pile up, and whether an export's memory grows.

Run `python -m tests.benchmarks.reports`. It exits 1 if a target is missed.
"""

import logging
import statistics
import sys
import tempfile
import time
import tracemalloc
from contextlib import ExitStack
from datetime import timedelta
from pathlib import Path

from sqlalchemy import insert, select

from handoff_sdk.store import schema
from handoff_sdk.testing import Sandbox
from tests.support import NOTE, START, packet

THIS_MONTH, OLD_MONTH = "2026-03", "2025-01"
TASKS_THIS_MONTH = 500
ROUNDS = 15


def fill(box, total):
    """Take one task through the sandbox, then copy its rows: most of them into an earlier month."""
    task = box.client.post(packet(checks=[{"type": "text", "min_chars": 10}], labels={"team": "maps"}))
    box.submit(task.id, text=NOTE)
    box.advance(timedelta(hours=1))
    box.client.sweep()
    with box.client._ctx.store.write() as conn:
        for table in (schema.tasks, schema.ledger, schema.submissions):
            originals = [row._asdict() for row in conn.execute(select(table))]
            for start in range(1, total, 5000):
                numbers = range(start, min(start + 5000, total))
                conn.execute(insert(table), [copy(row, n, total) for n in numbers for row in originals])


def copy(row, number, total):
    name, old = f"ho_{number:016x}", number % (total // TASKS_THIS_MONTH) != 0
    row = row | ({"task_id": name} if "task_id" in row else {"id": name, "listing_id": name})
    if "hash" in row:
        del row["id"]
    if old and "month" in row:
        row["month"] = OLD_MONTH
        row["at" if "at" in row else "created_at"] = START.replace(year=2025, month=1)
    return row


def ratio(name, small, large):
    """Alternating, so that both sizes meet the same load."""
    seconds = {small: [], large: []}
    for _ in range(ROUNDS):
        for action, taken in seconds.items():
            began = time.perf_counter()
            action()
            taken.append(time.perf_counter() - began)
    few, many = map(statistics.median, seconds.values())
    print(
        f"{name}: {few * 1000:.0f} ms with 1,000 tasks, {many * 1000:.0f} ms with 100,000: {many / few:.2f}x"
    )
    return many / few


def export_peak(box):
    tracemalloc.start()
    rows = sum(piece.count("\n") for piece in box.client.finance.export_csv(OLD_MONTH)) - 1
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    print(f"export of {rows:,} rows: peak {peak / 1e6:.1f} MB")
    return peak


def main():
    logging.disable(logging.WARNING)
    with tempfile.TemporaryDirectory() as directory, ExitStack() as stack:
        boxes = {}
        for total in (1000, 5000, 100_000):
            boxes[total] = stack.enter_context(Sandbox(Path(directory, str(total)), now=START))
            fill(boxes[total], total)
        small, large = boxes[1000].client.finance.report, boxes[100_000].client.finance.report
        if small(THIS_MONTH) != large(THIS_MONTH) or small().tasks != TASKS_THIS_MONTH:
            sys.exit("The two stores do not hold the same month.")
        slowing = ratio("report", small, large)
        fewer, more = export_peak(boxes[5000]), export_peak(boxes[100_000])
    return int(slowing > 3 or more > 1.5 * fewer)


if __name__ == "__main__":
    sys.exit(main())
