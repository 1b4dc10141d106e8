"""Ledger entries as CSV that a spreadsheet reads as it was written."""

from collections.abc import Iterable, Iterator, Mapping, Sequence

from handoff_sdk.core.spreadsheets import BYTE_ORDER_MARK, csv_lines, text_cell
from handoff_sdk.store.statements import Posting

#: Labels past this many share one column, so that neither a row nor memory grows with the ledger.
MOST_LABEL_COLUMNS = 100

_HEADINGS = (
    *("entry_id", "at_utc", "month", "book", "key", "task_id", "marketplace", "listing_id", "kind"),
    *("held_pence", "paid_pence", "fee_pence", "tax_pence", "native_amount", "currency", "rate"),
    *("reason", "note", "by"),
)


def label_columns(labelled: Iterable[Mapping[str, str] | None]) -> tuple[list[str], bool]:
    """The labels that get a column each, and whether there are others."""
    names: dict[str, None] = {}
    for name in (name for labels in labelled for name in labels or ()):
        if name not in names and len(names) == MOST_LABEL_COLUMNS:
            return sorted(names), True
        names[name] = None
    return sorted(names), False


def label_headings(names: Sequence[str], other_labels: bool) -> list[str]:
    return [text_cell(f"label:{name}") for name in names] + ["other_labels"] * other_labels


def label_cells(labels: Mapping[str, str] | None, names: Sequence[str], other_labels: bool) -> list[str]:
    left = dict(labels or {})
    cells = [left.pop(name, None) for name in names]
    if other_labels:
        cells.append(", ".join(f"{name}: {value}" for name, value in left.items()))
    return list(map(text_cell, cells))


def chunks(pages: Iterable[list[Posting]], labels: Sequence[str], *, other_labels: bool) -> Iterator[str]:
    yield BYTE_ORDER_MARK + csv_lines([[*_HEADINGS, *label_headings(labels, other_labels)]])
    for page in pages:
        yield csv_lines(_row(entry, labels, other_labels) for entry in page)


def _row(entry: Posting, labels: Sequence[str], other_labels: bool) -> list[object]:
    return [
        *(entry.id, f"{entry.at:%Y-%m-%d %H:%M:%S}", entry.month, "simulated" if entry.simulated else "real"),
        *map(text_cell, (entry.key, entry.task_id, entry.marketplace, entry.listing_id, entry.kind)),
        *(entry.held_pence, entry.paid_pence, entry.fee_pence, entry.tax_pence, entry.native_amount),
        *(text_cell(entry.currency), entry.rate),
        *map(text_cell, (entry.reason, entry.note, entry.actor)),
        *label_cells(entry.labels, labels, other_labels),
    ]
