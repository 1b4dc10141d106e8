"""Checks on photos."""

from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from handoff_sdk._strict import Words
from handoff_sdk.checks._base import Check, EvidenceKind


class Photos(Check):
    """At least `min` different photos, each at least `min_side_px` on its shorter side."""

    type: Literal["photos"] = "photos"
    min: Annotated[int, Field(ge=1, le=20)] = 1
    min_side_px: Annotated[int, Field(ge=1, le=10_000)] = 200

    def sentence(self) -> str:
        if self.min_side_px == 1:
            return f"Attach at least {'1 photo' if self.min == 1 else f'{self.min} different photos'}."
        count = "1 photo," if self.min == 1 else f"{self.min} different photos, each"
        return f"Attach at least {count} no smaller than {self.min_side_px} pixels on its shorter side."

    def evidence(self) -> frozenset[EvidenceKind]:
        return frozenset({"photo"})


class LegibleText(Check):
    """Text that can be read in a photo and, if `contains` is given, includes those words."""

    type: Literal["legible_text"] = "legible_text"
    contains: Annotated[Words, Field(max_length=200)] | None = None

    @model_validator(mode="after")
    def _can_be_read(self) -> Self:
        if self.contains is not None and not any(map(str.isalnum, self.contains)):
            raise ValueError("`contains` needs a letter or a digit, since punctuation is ignored")
        return self

    def sentence(self) -> str:
        if self.contains is None:
            return "The text must be readable in a photo."
        return f'A photo must clearly show the text "{self.contains}", or whatever is written there instead.'

    def evidence(self) -> frozenset[EvidenceKind]:
        return frozenset({"photo"})

    def needs(self) -> frozenset[str]:
        return frozenset({"ocr"})


class TakenNear(Check):
    """A photo whose recorded position is within `metres` of a point. The point is never published."""

    type: Literal["taken_near"] = "taken_near"
    lat: Annotated[float, Field(ge=-90, le=90)]
    lon: Annotated[float, Field(ge=-180, le=180)]
    metres: Annotated[float, Field(ge=1, le=1_000_000)] = 200

    def sentence(self) -> str:
        return (
            f"Take the photos within {self.metres:,.0f} metres of the place, "
            "with the camera's location setting on, and send the original files."
        )

    def evidence(self) -> frozenset[EvidenceKind]:
        return frozenset({"photo"})


class TakenAfterPosting(Check):
    """A photo whose recorded time is after the task was posted."""

    type: Literal["taken_after_posting"] = "taken_after_posting"

    def sentence(self) -> str:
        return "Take the photos after this task was posted, and send the original files, which hold the date."

    def evidence(self) -> frozenset[EvidenceKind]:
        return frozenset({"photo"})


class NotReused(Check):
    """No photo is a copy of one that was sent earlier for another task."""

    type: Literal["not_reused"] = "not_reused"

    def sentence(self) -> str:
        return "Do not send a photo that has been sent for another task."

    def evidence(self) -> frozenset[EvidenceKind]:
        return frozenset({"photo"})
