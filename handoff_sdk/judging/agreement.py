"""Whether workers' answers agree, field by field. No I/O."""

import json
import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from decimal import Decimal
from statistics import median_low
from typing import Any

from handoff_sdk.checks import Check
from handoff_sdk.checks._any_of import questions_in
from handoff_sdk.judging.notes import folded

#: Stands for a required field that an answer lacks, which agrees with nothing.
_MISSING = object()


@dataclass(frozen=True)
class Tally:
    #: The value of each field that has enough workers behind it, and more than any other value has.
    values: dict[str, Any]
    #: How many workers are behind the commonest value of the least agreed field.
    support: int
    is_agreed: bool


def tally(
    answers: Sequence[Mapping[str, Any]],
    checks: Sequence[Check],
    agree: int,
    tolerance: Mapping[str, float | str] | None = None,
) -> Tally:
    required = {question.name: question.required for question in questions_in(checks)}
    required = required or {name: True for answer in answers for name in answer}
    values, support = {}, len(answers) if required else min(len(answers), 1)
    for name, is_required in required.items():
        given = [answer.get(name, _MISSING if is_required else None) for answer in answers]
        best, *others = _groups(given, (tolerance or {}).get(name, 0)) or [[]]
        support = min(support, len(best))
        if len(best) >= agree and not (others and len(others[0]) == len(best)):
            values[name] = median_low(best) if _is_number(best[0]) else best[0]
    return Tally(values, support, support >= agree and len(values) == len(required))


def _groups(values: Sequence[Any], tolerance: float | str) -> list[list[Any]]:
    """Values that count as the same, largest group first."""
    alike: dict[str, list[Any]] = defaultdict(list)
    for value in values:
        if value is not _MISSING and not _is_number(value):
            alike[_spelling(value)].append(value)
    groups, numbers = list(alike.values()), sorted(filter(_is_number, values))
    while numbers:
        runs = (
            [high for high in numbers if low <= high and _is_near(low, high, tolerance)] for low in numbers
        )
        groups.append(max(runs, key=len))
        numbers = [number for number in numbers if number not in groups[-1]]
    return sorted(groups, key=len, reverse=True)


def _spelling(value: object) -> str:
    if isinstance(value, str):
        return re.sub(r"\s+", " ", folded(value)).strip(" .!")
    return json.dumps(value, sort_keys=True)


def _is_number(value: object) -> bool:
    return isinstance(value, int | float) and not isinstance(value, bool)


def _is_near(low: float, high: float, tolerance: float | str) -> bool:
    least, most, allowed = Decimal(str(low)), Decimal(str(high)), Decimal(str(tolerance).removesuffix("%"))
    if str(tolerance).endswith("%"):
        allowed *= max(abs(least), abs(most)) / 100
    return most - least <= allowed
