"""What a person looks for among the tasks, and what they find."""

import unicodedata
from dataclasses import dataclass, field
from datetime import datetime
from functools import cached_property

from handoff_sdk.core.records import TaskStatus


@dataclass(frozen=True, kw_only=True)
class TaskSearch:
    #: Words of the title in any order, or the whole of our id or the marketplace's.
    text: str = ""
    #: It takes in the keys under it.
    key: str | None = None
    month: str | None = None
    status: str | None = None
    labels: dict[str, str] = field(default_factory=dict)
    simulated: bool | None = None

    def matches(self, title: str) -> bool:
        """Not in SQL, since SQLite and PostgreSQL fold case differently, and neither folds accents."""
        folded = _fold(title)
        return all(word in folded for word in self._words)

    @cached_property
    def _words(self) -> list[str]:
        return _fold(self.text).split()


@dataclass(frozen=True, kw_only=True)
class FoundTask:
    id: str
    title: str
    key: str
    status: TaskStatus
    simulated: bool
    created_at: datetime
    quoted_pence: int
    held_pence: int = 0
    #: With fees, tax and adjustments.
    paid_pence: int = 0
    #: Whether the marketplace paid for work that we rejected.
    is_overturned: bool = False


def _fold(text: str) -> str:
    if text.isascii():
        return text.lower()
    # Phones type a curled apostrophe.
    letters = unicodedata.normalize("NFKD", text).casefold().replace("\u2019", "'")
    return "".join(each for each in letters if not unicodedata.combining(each))
