"""Thirty-two processes start together on one empty PostgreSQL database, with its default 100 connections."""

import os
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from threading import BrokenBarrierError

from handoff_sdk import HandoffClient
from handoff_sdk.errors import SpendRefused
from handoff_sdk.testing import Sandbox
from tests.forks import adopt, fork_server
from tests.support import NOTE, books, packet

AGENTS, RECEIVERS, SWEEPERS, THREADS = 22, 5, 5, 5
TIMEOUT_SECONDS = 300


def agent(client, number, _inbox):
    def post(attempt):
        # 909 + 91 is £10, so the starting £200 has room for 20. Two agents ask for each task.
        order = packet(payout_pence=909, checks=[{"type": "text", "min_chars": 10}])
        try:
            return "bought", client.post(order, idempotency_key=f"{number // 2}-{attempt}").id
        except SpendRefused as refusal:
            return "refused", refusal.code

    with ThreadPoolExecutor(THREADS) as threads:
        return list(threads.map(post, range(THREADS)))


def receiver(client, _number, inbox):
    def receive(webhook):
        receipt = client.receive_webhook("sandbox", *webhook)
        return ("repeat" if receipt.duplicate else "stored"), receipt.status_code

    with ThreadPoolExecutor(THREADS) as threads:
        return list(threads.map(receive, iter(inbox.get, None)))


def sweeper(client, _number, inbox):
    seen = []
    client.on_outcome(lambda outcome: seen.append(("outcome", outcome.id)))
    # The last pass starts after every task has ended.
    finished = False
    while not finished:
        finished = not inbox.empty()
        seen += [("problem", problem) for problem in client.sweep().problems]
        time.sleep(0.2)
    return seen


def run(role, number, environment, start, inbox, results):
    adopt(environment)
    try:
        with HandoffClient() as client:
            start.wait(TIMEOUT_SECONDS)
            results.put(role(client, number, inbox))
            # Its connections stay open, so that all count against the server's limit at once.
            with suppress(BrokenBarrierError):
                start.wait(TIMEOUT_SECONDS)
    except Exception as error:
        start.abort()
        results.put([("error", repr(error))])


def test_a_fleet_is_exact(cluster, tmp_path, monkeypatch):
    monkeypatch.setenv("HANDOFF_DATABASE_URL", cluster.url())
    logged = cluster.log.stat().st_size
    forks = fork_server(monkeypatch)
    roles = [agent] * AGENTS + [receiver] * RECEIVERS + [sweeper] * SWEEPERS
    start, results, inboxes = forks.Barrier(len(roles)), forks.Queue(), [forks.Queue() for _ in roles]
    with Sandbox(tmp_path / "home") as box:
        fleet = [
            forks.Process(target=run, args=(role, number, dict(os.environ), start, inboxes[number], results))
            for number, role in enumerate(roles)
        ]
        try:
            for process in fleet:
                process.start()
            sent = work_until_all_is_paid(box, fleet, inboxes[AGENTS : AGENTS + RECEIVERS])
            for inbox in inboxes:
                inbox.put(None)
            reports = [report for _ in fleet for report in results.get(timeout=TIMEOUT_SECONDS)]
        finally:
            for process in fleet:
                process.kill()
                process.join()

        ids = [listing.task_id for listing in box.listings]
        assert len(ids) == 20
        assert Counter(reports) == {
            **{("bought", task_id): 2 for task_id in ids},
            **{("outcome", task_id): 1 for task_id in ids},
            ("refused", "monthly_cap"): AGENTS * THREADS - 40,
            ("stored", 200): sent,
            ("repeat", 200): sent * (RECEIVERS - 1),
        }
        assert (books(box), box.charged_pence) == ((0, 20_000), 20_000)
        assert box.client.finance.verify(remote=True).problems == []
    log = cluster.log.read_bytes()[logged:].decode()
    assert [line for line in log.splitlines() if "ERROR" in line or "FATAL" in line] == []


def work_until_all_is_paid(box, fleet, receivers):
    """Play every worker, and send each event to every receiver. Returns how many events there were."""
    worked, sent, give_up_at = set(), 0, time.monotonic() + TIMEOUT_SECONDS
    while time.monotonic() < give_up_at and all(process.is_alive() for process in fleet):
        for task_id in {listing.task_id for listing in box.listings} - worked:
            box.submit(task_id, text=NOTE)
            worked.add(task_id)
        for webhook in box.webhooks():
            sent += 1
            for inbox in receivers:
                inbox.put(webhook)
        if len(worked) >= 20 and all(box.client.get(task_id).outcome for task_id in worked):
            break
        time.sleep(0.2)
    return sent
