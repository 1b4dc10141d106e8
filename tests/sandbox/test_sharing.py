"""The books and the clock, shared by real processes and threads."""

import sqlite3
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing
from datetime import UTC, datetime, timedelta

import pytest

from handoff_sdk.errors import InvalidInput, StoreError
from handoff_sdk.sandbox import SandboxClock
from tests.sandbox.conftest import DEADLINE, START, listing

PRELUDE = """
import datetime, os, sys
from handoff_sdk.errors import MarketplaceRefused
from handoff_sdk.sandbox import SandboxClock, SandboxMarket
from handoff_sdk.sandbox.records import Offer
clock = SandboxClock(sys.argv[1])
market = SandboxMarket(sys.argv[1], clock, monthly_budget_pence=20 * 550)
"""
RACER = f"""
print(flush=True)
sys.stdin.read()
for n in range(5):
    offer = Offer(task_id=f"{{os.getpid()}}-{{n}}", title="t", description="d", payout_pence=500, slots=1,
                  deadline={DEADLINE.isoformat()!r})
    try:
        market.create(offer, account="a", idempotent=True)
    except MarketplaceRefused:
        pass
    clock.advance(datetime.timedelta(seconds=1))
print(market.webhook_secret)
"""
# Stops with the transaction open, once enough has been written to spill from the cache into the file.
STALLER = """
from handoff_sdk.sandbox.books import Books
Books._announce = lambda *_: (print(flush=True), sys.stdin.read())
market.submit("task_1", files=[("large", bytes(8_000_000))])
"""


def spawn(script, home):
    command = [sys.executable, "-c", PRELUDE + script, home]
    return subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)


def test_eight_processes_starting_on_no_books_keep_the_budget_one_secret_and_one_clock(
    tmp_path, market, clock
):
    with ExitStack() as stack:
        racers = [stack.enter_context(spawn(RACER, tmp_path)) for _ in range(8)]
        for racer in racers:
            racer.stdout.readline()
        for racer in racers:
            racer.stdin.close()
        secrets = [racer.stdout.read().strip() for racer in racers]
    assert secrets == [market.webhook_secret] * 8
    assert len(market.listings()) == 20
    assert clock() == START + timedelta(seconds=40)


def test_a_process_killed_while_writing_leaves_no_trace(tmp_path, adapter, market):
    adapter.create(listing())
    before = market.listings()
    with spawn(STALLER, tmp_path) as process:
        process.stdout.readline()
        process.kill()
    assert (tmp_path / "sandbox.db").stat().st_size > 1_000_000
    assert market.listings() == before
    assert market.submit("task_1")


def test_threads_repeating_one_create_make_one_listing(adapter, market):
    with ThreadPoolExecutor(8) as pool:
        ids = set(pool.map(adapter.create, [listing()] * 32))
    assert [each.id for each in market.listings()] == list(ids)


def test_reads_neither_write_nor_wait_for_a_writer(tmp_path, adapter, market):
    listing_id = adapter.create(listing())
    before = (tmp_path / "sandbox.db").read_bytes()
    assert market.take_webhooks() == []
    with closing(sqlite3.connect(tmp_path / "sandbox.db")) as writer:
        writer.execute("BEGIN IMMEDIATE")
        assert adapter.read(listing_id).open
    assert (tmp_path / "sandbox.db").read_bytes() == before


def test_damaged_files_are_named(tmp_path, market, clock):
    for name, use in (("sandbox.db", market.listings), ("sandbox.clock", clock)):
        (tmp_path / name).write_text("not what it was\n" * 20)
        with pytest.raises(StoreError, match=name):
            use()


def test_the_clock_runs_with_an_offset_until_it_is_frozen(tmp_path):
    reader, mover = SandboxClock(tmp_path / "home"), SandboxClock(tmp_path / "home")
    before = datetime.now(UTC)
    assert before <= reader() <= datetime.now(UTC)
    assert list(tmp_path.iterdir()) == []
    mover.advance(timedelta(days=1))
    assert before <= reader() - timedelta(days=1) <= datetime.now(UTC)
    mover.freeze(START)
    assert reader() == START


def test_impossible_moves_leave_the_clock_alone(clock):
    for by in (timedelta(seconds=-1), timedelta.max):
        with pytest.raises(InvalidInput):
            clock.advance(by)
    with pytest.raises(InvalidInput, match="zone"):
        clock.freeze(START.replace(tzinfo=None))
    assert clock() == START
