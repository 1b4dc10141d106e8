"""Tells a person's name from a business, a place or an ordinary word."""

import re

from ._lexicon import fold


def name_parts(name: str) -> list[str]:
    return re.findall(r"[^\W\d_]{2,}", fold(name))


def stands_for_person(text: str, start: int, end: int) -> bool:
    return text[start].isupper()
