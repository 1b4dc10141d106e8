"""Stored rows, as the records that users and adapters see."""

from functools import cache
from typing import Any

from pydantic import TypeAdapter

from handoff_sdk.core.dossier import LedgerEntry
from handoff_sdk.core.marketplace import Listing
from handoff_sdk.core.records import Task
from handoff_sdk.store.ledger import Entry
from handoff_sdk.store.tasks import TaskRow


@cache
def listing_codec() -> TypeAdapter[Listing]:
    return TypeAdapter(Listing)


def listing_of(task: TaskRow) -> Listing:
    return listing_codec().validate_python({**task.listing, "quoted_total": task.quote["native_total"]})


def story_of(task: TaskRow) -> dict[str, Any]:
    """What one of the user's own people reads before deciding."""
    return {name: task.packet[name] for name in ("goal", "ask", "last_verified", "tried", "context")}


def task_view(row: TaskRow, *, replayed: bool = False) -> Task:
    derived = {
        "replayed": replayed,
        "cancel_requested": row.cancel_requested_at is not None,
        "labels": row.packet.get("labels") or {},
    }
    return Task.model_validate(vars(row) | derived)


def entry_view(entry: Entry) -> LedgerEntry:
    return LedgerEntry.model_validate({**vars(entry), "by": entry.actor})
