"""Which entries a report covers, and the moment at which it looks at them."""

import re
from dataclasses import dataclass
from datetime import UTC, date, datetime, time
from zoneinfo import ZoneInfo

from handoff_sdk.errors import InvalidInput

AsOf = datetime | date | str


@dataclass(frozen=True)
class KeyView:
    """A key as it stood at the report's moment, which for a date depends on the key's zone."""

    at: datetime
    time_zone: str
    cap_pence: int | None
    parent: str | None = None
    #: Whether nobody set the cap, which is the sandbox's.
    has_starter_cap: bool = False


@dataclass(frozen=True)
class Scope:
    month: str
    key: str | None
    simulated: bool
    as_of: datetime | None
    keys: dict[str, KeyView]
    last_entry_id: int
    overall_cap_pence: int | None
    other_book_has_entries: bool

    def ancestors(self, key: str) -> list[str]:
        """Those within the report, nearest first."""
        found = [key]
        while (parent := self.keys[found[-1]].parent) in self.keys and parent not in found:
            found.append(str(parent))
        return found[1:]

    def had_happened(self, key: str, moment: datetime | None) -> bool:
        if moment is None or key not in self.keys:
            return False
        return self.as_of is None or moment <= self.keys[key].at


def read_as_of(given: AsOf) -> date:
    """A date, or a time that knows its offset."""
    example = "Write a date, such as 2026-03-31, or a time with its offset, such as 2026-03-31T17:00Z."
    moment = _parse(given.strip()) if isinstance(given, str) else given
    if not isinstance(moment, date) or not 2000 <= moment.year <= 2999:
        raise InvalidInput(f"{given!r:.60} is not a date or a time in this millennium. {example}")
    if isinstance(moment, datetime) and moment.utcoffset() is None:
        raise InvalidInput(f"{moment} could be in any time zone. {example}")
    return moment


def _parse(text: str) -> date | None:
    if not (match := re.fullmatch(r"[0-9]{4}-[0-9]{2}-[0-9]{2}([T ].+)?", text)):
        return None
    try:
        return datetime.fromisoformat(text) if match[1] else date.fromisoformat(text)
    except ValueError:
        return None


def end_of_day(day: date, time_zone: str) -> datetime:
    # Where clocks go back at midnight, the day's last hour happens twice.
    return datetime.combine(day, time.max.replace(fold=1), ZoneInfo(time_zone)).astimezone(UTC)
