"""`accept_if` in a form that code can run.

A check is only data, so that another process can judge by it days later. To add one, subclass `Check`
with a `type` of its own.
"""

from collections.abc import Mapping
from typing import Annotated, Any, Literal, Self

from pydantic import (
    BeforeValidator,
    Field,
    model_validator,
)

from handoff_sdk._strict import Items, StrictModel, Words, suggest

__all__ = ["Check", "Evidence", "Photos", "Text", "parse_check"]

Evidence = Literal["text", "photo"]


class Check(StrictModel):
    """One condition on submitted work."""

    type: str

    def sentence(self) -> str:
        """The condition as the listing states it, since disputes are judged against the listing."""
        raise NotImplementedError

    def evidence(self) -> frozenset[Evidence]:
        """What the worker must send for this check to be run."""
        raise NotImplementedError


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


class Text(Check):
    """A written note of a given length, which includes every phrase in `contains`."""

    type: Literal["text"] = "text"
    min_chars: Annotated[int, Field(ge=1, le=100_000)] = 1
    max_chars: Annotated[int, Field(ge=1, le=100_000)] | None = None
    contains: Annotated[
        Items[Words], BeforeValidator(lambda value: (value,) if isinstance(value, str) else value)
    ] = ()

    @model_validator(mode="after")
    def _can_be_passed(self) -> Self:
        shortest = max([self.min_chars, *map(len, self.contains)])
        if self.max_chars is not None and self.max_chars < shortest:
            raise ValueError("no note could pass; raise `max_chars` to fit `min_chars` and `contains`")
        return self

    def sentence(self) -> str:
        sentence = "Write a note"
        if self.max_chars is not None:
            sentence += f" of {self.min_chars} to {self.max_chars} characters"
        elif self.min_chars > 1:
            sentence += f" of at least {self.min_chars} characters"
        if self.contains:
            sentence += " that includes " + " and ".join(f'"{phrase}"' for phrase in self.contains)
        return sentence + "."

    def evidence(self) -> frozenset[Evidence]:
        return frozenset({"text"})


def parse_check(data: Mapping[str, Any]) -> Check:
    """The check that `data` describes, such as `{"type": "photos", "min": 2}`."""
    kinds = {kind.model_fields["type"].default: kind for kind in Check.__subclasses__()}
    if not isinstance(data, Mapping):
        raise Check.refusal(("", 'must be a check, such as checks.Photos() or {"type": "photos"}'))
    name = data.get("type")
    if not isinstance(name, str):
        raise Check.refusal(("type", f"is required; use one of {', '.join(kinds)}"))
    if name not in kinds:
        raise Check.refusal(("type", f"is not a known check; {suggest(name, kinds)}"))
    return kinds[name].from_fields(data)
