"""Replays the ledger to show that the books add up. Spending carries on meanwhile."""

from collections import defaultdict
from collections.abc import Iterator

from handoff_sdk.core.money import format_pence
from handoff_sdk.core.records import Audit
from handoff_sdk.store import auditing
from handoff_sdk.store.auditing import Auditable
from handoff_sdk.store.ledger import Book, Total


def audit(store: Auditable) -> Audit:
    last_id, kept = auditing.head(store)
    problems = []
    replayed: defaultdict[Book, Total] = defaultdict(Total)
    count = previous_id = 0
    for row in auditing.entries(store, last_id):
        count += 1
        name = f"Ledger entry {row.id}" + (f" (task {row.task_id})" if row.task_id else "")
        # PostgreSQL skips a number whenever a transaction rolls back, so a gap proves nothing there.
        if store.is_sqlite and row.id != previous_id + 1:
            problems.append(f"{name} is out of sequence: an entry was deleted or renumbered.")
        previous_id = row.id
        if row.task_id is None:
            problems.append(f"{name} names a task that is gone.")
        total = replayed[row.book]
        if row.entry is None:
            problems.append(f"{name} was edited: it holds a value of the wrong type.")
        elif (total := total.after(row.entry)).last_hash != row.hash:
            problems.append(f"{name} was edited, or one before it was deleted.")
        # Carrying the stored hash forward reports one edit once, not at every later entry.
        replayed[row.book] = total._replace(last_hash=str(row.hash))
    problems += [*_wrong_totals(kept, replayed), *_wrong_holds(store)]
    return Audit(ok=not problems, entries=count, problems=problems)


def _wrong_totals(kept: dict[Book, Total], replayed: dict[Book, Total]) -> Iterator[str]:
    for book in sorted(kept.keys() | replayed.keys(), key=repr):
        stored, found = kept.get(book, Total()), replayed.get(book, Total())
        if stored != found:
            yield (
                f"The totals of key {book.key!r} for {book.month!r} ({_figures(stored)}) do not end where "
                f"its entries do ({_figures(found)}): an entry or the totals were edited or deleted."
            )


def _wrong_holds(store: Auditable) -> Iterator[str]:
    for task in auditing.task_holds(store):
        if task.reserved_pence != task.quoted_pence:
            quoted, reserved = format_pence(task.quoted_pence), format_pence(task.reserved_pence)
            yield f"Task {task.id} cost {quoted} but reserved {reserved}."
        if task.held_pence < 0 or (task.finished and task.held_pence):
            yield f"Task {task.id} is left holding {format_pence(task.held_pence)}."


def _figures(total: Total) -> str:
    if not (isinstance(total.held_pence, int) and isinstance(total.paid_pence, int)):
        return "not whole pence"
    return f"{format_pence(total.held_pence)} held, {format_pence(total.paid_pence)} spent"
