"""Recognises the parts of a known person's name when they come up again."""

import re

from ._lexicon import fold, is_english
from ._name_cues import (
    NEVER_NAMES,
    PART_OF_A_TRADE_NAME,
    PARTICLES,
    PREMISES,
    TITLES,
)
from ._name_words import (
    acts_as_person,
    is_brand,
    is_listed,
)


def name_parts(name: str) -> list[str]:
    parts = re.findall(r"[^\W\d_]{2,}", fold(name))
    return [part for part in parts if part not in PARTICLES and part not in TITLES] or parts


def stands_for_person(text: str, start: int, end: int) -> bool:
    """Whether a word from a known person's name means that person here, unlike Baker in Baker Street."""
    word, lead, rest = text[start:end], text[max(0, start - 20) : start], text[end : end + 40]
    following = re.match(r" ([A-Z]\w+)", rest)
    if following and fold(following[1]) in PREMISES:
        return False
    if following and is_english(following[1]) and not is_listed(following[1]) and following[1].istitle():
        return False
    if PART_OF_A_TRADE_NAME.match(rest):
        return False
    previous = re.search(r"([A-Z]\w+) $", lead)
    if (following and is_brand(f"{word} {following[1]}")) or (previous and is_brand(f"{previous[1]} {word}")):
        return False
    if not is_english(word):
        return True
    if word.islower():
        return acts_as_person(rest)
    is_a_verb = re.match(r" (?:the|a|an|each|every|it|them|you|us|any)\b", rest) and re.search(
        r"(?:^|[.!?\n]) ?$", lead
    )
    return not is_a_verb and fold(word) not in NEVER_NAMES
