"""Finds names typed without capitals."""

import re
from collections.abc import Iterator

from ._lexicon import english, fold, is_english, listed
from ._name_cues import (
    NEVER_NAMES,
    NICKNAMES,
    PARTICLES,
    PERSON_AFTER,
    PREMISES,
    PRONOUN_AFTER,
    SPOKEN_TO,
    VENUE_BEFORE,
)
from ._name_words import (
    NOT_NAMES,
    ROLE,
    SPEAKER,
    TITLE,
    WORD,
    acts_as_person,
    cue_before,
    is_brand,
    is_contraction,
    is_listed,
    is_titled,
    ordinary_words,
)
from ._rule import Match, Span


def lower_case_names(match: Match) -> Iterator[Span]:
    """Without capitals, a name needs a word that is not English, or both a cue and a listed name."""
    text, given = match.string, listed("given_names")
    spelt = set(match[0].split())
    candidates = spelt if "mr" in spelt or "mrs" in spelt else spelt - ordinary_words()
    if not candidates:
        return
    words = list(WORD.finditer(text, *match.span()))
    taken = 0
    for index, first in enumerate(words):
        if first[0] not in candidates:
            continue
        word = fold(first[0])
        if first.start() < taken or word in NOT_NAMES or len(word) < 2 or is_contraction(word):
            continue
        if word in PARTICLES or (index and words[index - 1][0] in PARTICLES):
            continue
        ordinary = word in english()
        if ordinary and len(word) < 3:
            continue
        if ordinary and word not in given and not (index and words[index - 1][0] in {"mr", "mrs"}):
            continue
        if not ordinary and all(map(is_english, re.split(r"['-]", word.removesuffix("n't")))):
            continue
        tail = _surnames(words[index + 1 : index + 5])
        start, end = first.start(), (tail[-1] if tail else first).end()
        if not tail and (len(word) < 3 or (ordinary and not (word in NICKNAMES or is_titled(first)))):
            continue
        cue, acts = cue_before(text, start), acts_as_person(text[end : end + 60])
        if text.startswith(": ", end) and word in given and SPEAKER.search(text[max(0, start - 3) : start]):
            acts = True
        if not (cue or ordinary) and word in given and len(word) > 3:
            cue = text.endswith((" with ", " w/ ", " for "), 0, start)
        name = text[start:end]
        if is_brand(name) or is_brand(word) or (fold(name) in listed("places") and cue < ROLE):
            continue
        if ordinary:
            strange = any(not is_english(part[0]) for part in tail)
            related = cue == ROLE and not tail and word in NICKNAMES
            found = (
                cue == TITLE or related or (tail and (cue or acts or (strange and is_listed(tail[-1][0]))))
            )
        elif tail:
            found = cue or acts or (word in given and is_listed(tail[-1][0]))
        else:
            found = (
                cue == TITLE
                or ((word in given or is_listed(word)) and (cue or acts))
                or (cue == ROLE and (acts or is_listed(word)))
                or (cue and len(word) > 3 and _is_spoken_of(text, start, end))
            )
        if not found:
            continue
        following = words[index + len(tail) + 1 :][:1]
        venue = (following and following[0][0] in PREMISES) or VENUE_BEFORE.search(
            text[max(0, start - 20) : start].lower()
        )
        if cue or not venue:
            taken = end
            yield start, end


def _is_spoken_of(text: str, start: int, end: int) -> bool:
    """Whether the setting alone makes a person of a word that no list holds."""
    lead = text[max(0, start - 20) : start].lower()
    return bool(SPOKEN_TO.search(lead) or PRONOUN_AFTER.match(text, end))


def _surnames(words: list[Match]) -> list[Match]:
    names: list[Match] = []
    for match in words:
        word = fold(match[0])
        if word not in PARTICLES:
            plain = all(map(is_english, re.split(r"['-]", word.removesuffix("n't"))))
            if word in NEVER_NAMES or len(word) < 2 or PERSON_AFTER.match(f" {word}"):
                break
            if plain and (names or word not in listed("family_names")):
                break
        names.append(match)
    while names and names[-1][0] in PARTICLES:
        names.pop()
    return names
