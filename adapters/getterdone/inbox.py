"""Reading the event inbox, never through its acknowledgement mark, which all readers share."""

from dataclasses import dataclass

from handoff_sdk.adapters.getterdone import wire
from handoff_sdk.adapters.getterdone.api import Api, content

_PAGE_SIZE = 100
#: Leaves most of the minute's reads for tasks. The next scan carries on from the cursor.
_MAX_PAGES = 10


@dataclass
class Scan:
    events: list[wire.InboxEvent]
    cursor: int
    #: Whether events were dropped from the inbox before they could be read.
    has_gap: bool = False


def scan(api: Api, after: int, *, only: str | None = None) -> Scan:
    found = Scan([], after)
    types = {"types": only} if only else {}
    for _ in range(_MAX_PAGES):
        reply = api.get(
            "/api/agents/events",
            {"cursor": found.cursor, "limit": _PAGE_SIZE, **types},
            expect=() if found.has_gap else (410,),
        )
        if reply.status == 410:
            found.cursor, found.has_gap = reply.parse(wire.CursorExpired).oldest_available_cursor, True
            continue
        page = content(reply, wire.InboxPage)
        found.events += page.events
        found.cursor = page.next_cursor or max([found.cursor, *(event.seq or 0 for event in page.events)])
        if not page.has_more:
            break
    return found
