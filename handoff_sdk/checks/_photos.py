"""Checks on photos."""

from typing import Annotated, Literal

from pydantic import (
    Field,
)

from handoff_sdk.checks._base import Check, Evidence


class Photos(Check):
    """At least `min` photos, each at least `min_side_px` on its shorter side."""

    type: Literal["photos"] = "photos"
    min: Annotated[int, Field(ge=1, le=20)] = 1
    min_side_px: Annotated[int, Field(ge=1, le=10_000)] = 200

    def sentence(self) -> str:
        count = "1 photo," if self.min == 1 else f"{self.min} different photos, each"
        return f"Attach at least {count} no smaller than {self.min_side_px} pixels on its shorter side."

    def evidence(self) -> frozenset[Evidence]:
        return frozenset({"photo"})
