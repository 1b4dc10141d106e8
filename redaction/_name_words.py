"""Tests of a word and its setting that the name rules share."""

import re
from functools import cache

from ._lexicon import english, fold, is_english, known_names, listed
from ._name_cues import (
    LEAD,
    NAME_LABEL,
    NEVER_NAMES,
    PARTICLES,
    PERSON_AFTER,
    PERSON_BEFORE,
    PREMISES,
    ROLES,
    TITLES,
)
from ._rule import Match

WORD = re.compile(r"[^\W\d_]+(?:['-](?!s\b)[^\W\d_]+)*")
_CONTRACTION = re.compile(r"(?:n't|'(?:m|d|ll|ve|re|mon))$")
_TITLE_NEARBY = re.compile(rf'\b(?:{"|".join(sorted(TITLES))})\b|name|,\r?\n|": ?"')
_ABBREVIATED_TITLE = re.compile(r"\b\w{2,4}\. $")
SPEAKER = re.compile(r"(?:^|\n|\d\]? )$")
NOT_NAMES = NEVER_NAMES | TITLES | ROLES
_NEVER_SURNAMES = frozenset(
    {"street", "st", "road", "co", "market", "bar", "bank", "brothers", "sons", "nsw"}
)
ENOUGH = 2
ROLE = 3
TITLE = 4


def is_titled(run: Match) -> bool:
    return bool(_TITLE_NEARBY.search(run.string[max(0, run.start() - 20) : run.end()].lower()))


def is_contraction(word: str) -> bool:
    return "'" in word and bool(_CONTRACTION.search(word.lower()))


def acts_as_person(rest: str) -> bool:
    """Whether what follows is said only of people."""
    return bool(PERSON_AFTER.match(rest.lower()))


def cue_before(text: str, start: int) -> int:
    """How strongly the words before say that a person follows: a title or label, a role, a verb, or not."""
    lead = text[max(0, start - 32) : start]
    if not lead or (lead.endswith(". ") and not _ABBREVIATED_TITLE.search(lead)):
        return 0
    previous = LEAD.search(lead, max(0, len(lead) - 24))
    word, gap = (fold(previous[1]), previous[2]) if previous else ("", "")
    if word in TITLES and gap in {" ", ". ", "."} and previous:
        measure = word in {"ms", "dr"} and re.search(r"\d[\w ]{0,14}$", lead[: previous.start()])
        if previous[1] == "ms" and re.search(r"\d ?$", lead[: previous.start()]):
            following = WORD.match(text, start)
            if not following or is_english(following[0]) or not is_listed(following[0]):
                return 0  # Milliseconds.
        if not (measure and gap != " ") and not (word == "miss" and previous[1].islower()):
            return TITLE
    lead = lead.lower()
    if ("name" in lead or "\n" in lead or '"' in lead) and NAME_LABEL.search(lead):
        return TITLE
    if word in ROLES and "." not in gap:
        return ROLE
    return ENOUGH if word and PERSON_BEFORE.search(lead) else 0


def is_listed(word: str) -> bool:
    return fold(word).rpartition("-")[2].replace("'", "") in known_names()


def is_given(word: str) -> bool:
    return fold(word) in listed("given_names")


def is_plain_word(word: str) -> bool:
    return fold(word) in _plain_words()


@cache
def _plain_words() -> frozenset[str]:
    """Words that are nobody's name."""
    return ((english() | PREMISES) - known_names() - PARTICLES) | _NEVER_SURNAMES


@cache
def ordinary_words() -> frozenset[str]:
    """Words that open a name only after a title or label."""
    return (english() - listed("given_names")) | NOT_NAMES


def is_brand(name: str) -> bool:
    return fold(name) in listed("brands")
