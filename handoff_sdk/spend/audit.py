"""Replays the ledger to show that the books add up."""

from collections import Counter, defaultdict

from sqlalchemy import Connection

from handoff_sdk.core.money import format_pence
from handoff_sdk.core.records import Audit
from handoff_sdk.store import ledger
from handoff_sdk.store.ledger import Book, Total


def audit(conn: Connection) -> Audit:
    problems = []
    replayed: defaultdict[Book, Total] = defaultdict(Total)
    reserved: Counter[str] = Counter()
    held: Counter[str] = Counter()
    count = 0
    for entry_id, entry, stored_hash in ledger.every_entry(conn):
        count += 1
        total = replayed[entry.book].after(entry)
        if total.last_hash != stored_hash:
            problems.append(
                f"Ledger entry {entry_id} (task {entry.task_id}) was edited, or one before it was deleted."
            )
        # Carrying the stored hash forward reports one edit once, not at every later entry.
        replayed[entry.book] = total._replace(last_hash=stored_hash)
        held[entry.task_id] += entry.held_pence
        if entry.kind == "reserve":
            reserved[entry.task_id] += entry.held_pence

    stored = ledger.every_total(conn)
    for book in sorted(stored.keys() | replayed.keys()):
        kept, found = stored.get(book, Total()), replayed[book]
        if kept != found:
            problems.append(
                f"The totals of key {book.key!r} for {book.month} ({_figures(kept)}) do not end where its "
                f"entries do ({_figures(found)}): an entry or the totals were edited or deleted."
            )

    for task_id, quoted, finished in ledger.every_task(conn):
        if (amount := reserved.pop(task_id, 0)) != quoted:
            problems.append(
                f"Task {task_id} cost {format_pence(quoted)} but reserved {format_pence(amount)}."
            )
        if held[task_id] < 0 or (finished and held[task_id]):
            problems.append(f"Task {task_id} is left holding {format_pence(held[task_id])}.")
    problems += [f"The ledger names task {task_id}, which is gone." for task_id in reserved]
    return Audit(ok=not problems, entries=count, problems=problems)


def _figures(total: Total) -> str:
    return f"{format_pence(total.held_pence)} held, {format_pence(total.spent_pence)} spent"
