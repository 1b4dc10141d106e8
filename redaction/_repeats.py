"""Finds values that are already known, wherever else they appear."""

import re
from base64 import b64encode
from collections import defaultdict
from collections.abc import Iterable, Iterator

from ._disguises import undisguise
from ._findings import SECRET_KINDS, Hit
from ._lexicon import fold, is_english
from ._people import name_parts, stands_for_person
from ._rule import Span

_TOKEN = re.compile(r"[^\W\d_]+|\d")
_LONGEST_PHRASE = 200
_SHORTEST_PHRASE = 4
_EMBEDDABLE = 8
"""A value of this length is no accident inside a longer word, or across a line break."""


def identity(value: str) -> str:
    """What is left of a value when case, accents and punctuation are set aside."""
    return "".join(_TOKEN.findall(fold(value)))


class Repeats:
    """Values that rules found. They are looked up by word, so that their number does not slow the search."""

    def __init__(self) -> None:
        self._known: dict[str, Hit] = {}
        self._lengths: dict[str, set[int]] = defaultdict(set)
        self._spaced: set[str] = set()
        self._name_parts: dict[str, Hit] = {}

    def learn(self, hit: Hit, value: str) -> None:
        key = identity(value)
        hit = hit._replace(rule="repeat", identity=value if hit.kind in SECRET_KINDS else key)
        if hit.kind == "name":
            for part in name_parts(value):
                known = self._name_parts.get(part)
                if known is None or known.identity == part:  # A full name takes over from a lone part.
                    self._name_parts[part] = hit
        elif _SHORTEST_PHRASE <= len(key) <= _LONGEST_PHRASE and (
            hit.kind in SECRET_KINDS or not is_english(value)
        ):
            if " " in value or key.isdigit():
                self._spaced.add(key)
            if key not in self._known or hit.kind in SECRET_KINDS:
                self._known[key] = hit
            self._lengths[key[:_SHORTEST_PHRASE]].add(len(key))

    def person(self, name: str) -> str:
        """The identity of the first full name that has all of this one's parts."""
        owners = {self._name_parts[part].identity for part in name_parts(name)}
        return owners.pop() if len(owners) == 1 else identity(name)

    def find(self, text: str) -> Iterator[Hit]:
        if not (self._known or self._name_parts):
            return
        tokens = list(_TOKEN.finditer(text))
        words = [fold(token[0]) for token in tokens]
        joined = "".join(words)
        starts, ends, offset = {}, {}, 0
        for token, word in zip(tokens, words, strict=True):
            starts[offset] = token.start()
            offset += len(word)
            ends[offset] = token.end()
            if (person := self._name_parts.get(word)) and stands_for_person(text, *token.span()):
                yield person._replace(start=token.start(), end=token.end())
        for offset, start in starts.items():
            for length in self._lengths.get(joined[offset : offset + _SHORTEST_PHRASE], ()):
                key = joined[offset : offset + length]
                hit, end = self._known.get(key), ends.get(offset + length)
                # The handle @marlowcycles is not the shop Marlow Cycles.
                if not hit or not end or (key not in self._spaced and " " in text[start:end]):
                    continue
                if length >= _EMBEDDABLE or _stands_alone(text, start, end, length):
                    yield hit._replace(start=start, end=end)


def _stands_alone(text: str, start: int, end: int, length: int) -> bool:
    """Whether a short value is itself here: door code 1250 is not in £12.50, nor in SKU 812509."""
    if text[start - 1 : start].isalnum() or text[end : end + 1].isalnum():
        return False
    return end - start == length or not text[start:end].replace(".", "").replace(":", "").isdigit()


class Literals:
    """Strings that the caller names, in any case and with any spacing."""

    def __init__(self, values: Iterable[str], *, anywhere: bool = False) -> None:
        if isinstance(values, str):
            raise TypeError("Expected a sequence of strings, not one string: wrap it in a list.")
        plain = {undisguise(value).text.strip() for value in values} - {""}
        self._regexes = [_literal(value, anywhere) for value in sorted(plain)]

    def find(self, text: str) -> Iterator[Span]:
        for regex in self._regexes:
            for match in regex.finditer(text):
                yield match.span()


def _literal(value: str, anywhere: bool) -> re.Pattern[str]:
    if anywhere and len(value) >= _EMBEDDABLE:
        pattern = r"\s{0,40}".join(map(re.escape, "".join(value.split())))
    else:
        pattern = r"\s+".join(map(re.escape, value.split()))
    if not anywhere or len(value) < _SHORTEST_PHRASE:
        # Scripts written without spaces have no word boundary to respect.
        pattern = rf"(?<![A-Za-z0-9]){pattern}(?![A-Za-z0-9])"
    return re.compile(pattern, re.IGNORECASE)


def with_base64(secrets: Iterable[str]) -> list[str]:
    encoded = (b64encode(secret.encode("utf-8", "replace")).decode() for secret in secrets)
    return [
        *secrets,
        *(form for code in encoded if len(code) > _EMBEDDABLE for form in (code, code.rstrip("="))),
    ]
