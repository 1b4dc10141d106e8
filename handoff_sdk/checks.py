"""`accept_if` in a form that code can run.

A check is only data, so that another process can judge by it days later. To add one, subclass `Check`
with a `type` of its own.
"""

import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from difflib import get_close_matches
from typing import Annotated, Any, ClassVar, Literal, Self, TypeVar

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    ValidationError,
    model_validator,
)

from handoff_sdk.errors import InvalidInput, InvalidPacket

__all__ = ["Check", "Evidence", "Photos", "Text", "parse_check"]

Evidence = Literal["text", "photo"]

_T = TypeVar("_T")
#: The path to a field, and what is wrong with it.
Problem = tuple[str, str]

_MAX_PROBLEMS_SHOWN = 10
_ADVICE = {
    "missing": "is required; add it",
    "string_type": "must be text; put it in quotes",
    "int_type": "must be a whole number, with no quotes, decimal point or leading zero",
    "float_type": "must be a number, with no quotes",
    "bool_type": "must be true or false, with no quotes",
    "dict_type": "must be a mapping of names to values",
}


class StrictModel(BaseModel):
    """The base of checks, packets and settings, whose errors and reprs never show a text value.

    Any text might be a credential, and errors end up in logs.
    """

    model_config = ConfigDict(
        strict=True,
        frozen=True,
        extra="forbid",
        allow_inf_nan=False,
        defer_build=True,
        hide_input_in_errors=True,
    )
    error_type: ClassVar[type[InvalidInput]] = InvalidPacket

    def __init__(self, /, **data: Any) -> None:
        try:
            super().__init__(**data)
        except ValidationError as error:
            problems = list(self._explain(error))
        else:
            return
        # Raised out here, because even a suppressed cause would keep the input in `__context__`.
        raise self.refusal(*problems)

    @classmethod
    def from_fields(cls, data: object) -> Self:
        if not isinstance(data, Mapping) or not all(isinstance(name, str) for name in data):
            raise cls.refusal(("", "must be a mapping of field names to values"))
        return cls(**data)

    @classmethod
    def refusal(cls, *problems: Problem) -> InvalidInput:
        shown = problems[:_MAX_PROBLEMS_SHOWN]
        text = ". ".join(f"{path or cls.__name__}: {advice}" for path, advice in shown)
        return cls.error_type(text, field=shown[0][0], problems=shown)

    @classmethod
    def _explain(cls, error: ValidationError) -> Iterator[Problem]:
        for item in error.errors(include_input=False, include_url=False)[:_MAX_PROBLEMS_SHOWN]:
            path = ".".join(map(mention, item["loc"]))
            cause = item.get("ctx", {}).get("error")
            if isinstance(cause, _NestedProblems):
                yield from ((f"{path}.{inner}".strip("."), advice) for inner, advice in cause.args)
            elif cause is not None:
                yield path, str(cause)
            elif item["type"] == "extra_forbidden":
                yield path, f"is not a known name; {suggest(str(item['loc'][-1]), cls.model_fields)}"
            else:
                yield path, _ADVICE.get(item["type"], item["msg"].replace("Input should", "must"))

    def __setattr__(self, name: str, value: object) -> None:
        # pydantic's own refusal prints the value.
        raise AttributeError(f"A {self.__class__.__name__} cannot be changed; build a new one.")

    def __repr_args__(self) -> Iterator[tuple[str | None, Any]]:
        return ((name, value) for name, value in self if isinstance(value, int | float))


class _NestedProblems(ValueError):
    """Carries an inner model's problems out to the model that knows their full path."""


def nested(build: Callable[[Any], _T]) -> BeforeValidator:
    """Validates a field that holds another `StrictModel`."""

    def validate(value: object) -> _T:
        try:
            return build(value)
        except InvalidInput as error:
            raise _NestedProblems(*error.problems) from None

    return BeforeValidator(validate)


def mention(name: str | int) -> str:
    """A name for a message, unless it looks like a value that was typed in a name's place."""
    if isinstance(name, int) or re.fullmatch(r"[A-Za-z]?[a-z_ -]{1,30}\d?|[A-Z_]{1,24}", name):
        return str(name)
    return "(name withheld)"


def suggest(name: str, known: Iterable[str]) -> str:
    names = list(known)
    typed = name[:64].lower()
    nearest = get_close_matches(typed, names, n=1) or [each for each in names if each.startswith(typed)]
    return f"did you mean `{nearest[0]}`?" if nearest else f"use one of {', '.join(names)}"


def _as_tuple(value: object) -> tuple[Any, ...]:
    if not isinstance(value, list | tuple):
        raise ValueError("must be a list, even of one item or none")
    return tuple(value)


def _trim(text: str) -> str:
    if not text.strip():
        raise ValueError("must not be empty")
    return text.strip()


Words = Annotated[str, AfterValidator(_trim)]
Items = Annotated[Sequence[_T], BeforeValidator(_as_tuple)]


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
