"""The shape of a rule, and the helpers that rules share."""

import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property

Match = re.Match[str]
Span = tuple[int, int]


@dataclass(frozen=True)
class Rule:
    """One way of recognising one kind of value.

    The value is the pattern's group `v`, or else the whole match. To keep scanning linear, a repeat is
    bounded, or can start only once in a run of the characters that it takes.
    """

    name: str
    kind: str
    triggers: str
    """`|`-separated fragments, one of which the text must hold: lower case, with every digit as 0."""
    pattern: str
    hides: tuple[str, ...]
    """Examples, run as tests. Exactly the parts in «guillemets» must go; `{a20}` is 20 random characters."""
    keeps: tuple[str, ...] = ()
    """Near misses, run as tests, which must come through unchanged."""
    accept: Callable[[Match], object] | None = None
    locate: Callable[[Match], Iterable[Span]] | None = None
    """Finds the values, where a match only shows where to look."""

    @cached_property
    def regex(self) -> re.Pattern[str]:
        return re.compile(self.pattern)

    def spans(self, text: str) -> Iterator[Span]:
        group = self.regex.groupindex.get("v", 0)
        covered = 0
        for match in self.regex.finditer(text):
            if match.end() < covered or (self.accept and not self.accept(match)):
                continue
            for span in self.locate(match) if self.locate else [match.span(group)]:
                covered = span[1]
                yield span


def before(match: Match, reach: int = 60) -> str:
    return match.string[max(0, match.start() - reach) : match.start()]


def after(match: Match, reach: int = 60) -> str:
    return match.string[match.end() : match.end() + reach]


def clause_before(match: Match, reach: int = 80) -> str:
    """The part of the match's own sentence that leads up to it."""
    return re.split(r"(?<![Nn]o)[.!?;]\s|\n", before(match, reach))[-1]


def digits(text: str) -> str:
    return re.sub(r"[^0-9]", "", text)


def vocabulary(words: str) -> frozenset[str]:
    return frozenset(words.split())
