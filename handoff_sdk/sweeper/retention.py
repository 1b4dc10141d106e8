"""Deleting workers' files once they have been kept for long enough."""

from datetime import timedelta

from handoff_sdk.core.clock import system_clock
from handoff_sdk.runtime.context import Context
from handoff_sdk.store import evidence, ledger


def purge_evidence(ctx: Context) -> None:
    keep_for = timedelta(days=ctx.settings.keep_evidence_days)
    cutoff = ctx.clock() - keep_for
    with ctx.store.read() as conn:
        expired = evidence.stored_before(conn, cutoff)
        if expired and ledger.has_real_spend(conn):
            # The sandbox's clock can be wound on, and must not age real evidence.
            cutoff = min(cutoff, system_clock() - keep_for)
            expired = evidence.stored_before(conn, cutoff)
        if expired:
            expired -= evidence.of_unfinished_tasks(conn)
    for sha256 in expired:
        with ctx.store.write() as conn:
            evidence.purge(conn, sha256, cutoff)
