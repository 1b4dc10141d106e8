"""Checks on what the worker wrote."""

from typing import Annotated, Literal, Self

from pydantic import (
    BeforeValidator,
    Field,
    model_validator,
)

from handoff_sdk._strict import Items, Words
from handoff_sdk.checks._base import Check, EvidenceKind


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

    def evidence(self) -> frozenset[EvidenceKind]:
        return frozenset({"text"})
