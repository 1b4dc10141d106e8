"""Who may take a study: the filters in the settings, and the workers that a listing excludes."""

from collections.abc import Sequence
from typing import Any, Self

from pydantic import BaseModel, ConfigDict, Field, model_validator

#: Prolific's specification names no filter. Several independent clients use this one.
BLOCKLIST = "custom_blocklist"


class _Setting(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, strict=True)


class Range(_Setting):
    lower: int | float | str | None = None
    upper: int | float | str | None = None


class Filter(_Setting):
    filter_id: str = Field(min_length=1)
    selected_values: list[str] | None = Field(default=None, min_length=1)
    selected_range: Range | None = None

    @model_validator(mode="after")
    def _selects(self) -> Self:
        if (self.selected_values is None) == (self.selected_range is None):
            raise ValueError("a filter takes either `selected_values` or `selected_range`")
        if self.selected_range == Range():
            raise ValueError("`selected_range` needs `lower`, `upper` or both")
        return self


def filters_of(configured: Sequence[Filter], excluded: Sequence[str]) -> list[dict[str, Any]]:
    """With one blocklist at most, in case Prolific would let a second replace the first."""
    filters, blocked = [], list(excluded)
    for each in configured:
        if each.filter_id == BLOCKLIST and each.selected_values:
            blocked += each.selected_values
        else:
            filters.append(each.model_dump(exclude_none=True))
    if blocked:
        filters.append({"filter_id": BLOCKLIST, "selected_values": sorted(set(blocked))})
    return filters
