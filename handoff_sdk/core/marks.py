"""A listing's texts with a mark wherever a person must choose. What they choose is then all that changes."""

import re
from collections.abc import Collection, Iterator
from itertools import count

from handoff_sdk.core.listing import BACKGROUND, Draft, field_of
from handoff_sdk.core.records import ListingMark, Record
from handoff_sdk.redaction._disguises import PLACEHOLDER
from handoff_sdk.redaction._lexicon import is_english


class MarkedTexts(Record):
    #: Each text as a run of words and marks' numbers.
    texts: dict[str, list[str | int]]
    marks: list[ListingMark]
    #: By number: what stands for a mark that is not published.
    placeholders: dict[int, str]

    def chosen(self, publish: Collection[int]) -> dict[str, str]:
        return self.filled(self.placeholders | {m.number: m.text for m in self.marks if m.number in publish})

    def erased(self, publish: Collection[int]) -> list[str]:
        """What is not published, with each word of a name, since a surname alone gives a person away."""
        kept = " ".join(mark.text for mark in self.marks if mark.number in publish).split()
        gone = [mark for mark in self.marks if mark.number not in publish]
        words = (word for mark in gone if mark.kind == "name" for word in mark.text.split())
        return [
            *(mark.text for mark in gone),
            *(word for word in words if len(word) > 2 and word not in kept and not is_english(word)),
        ]

    def filled(self, words: dict[int, str]) -> dict[str, str]:
        return {
            name: "".join(words[piece] if isinstance(piece, int) else piece for piece in pieces)
            for name, pieces in self.texts.items()
        }

    def fields_with(self, number: int) -> list[str]:
        return [field_of(name) for name, pieces in self.texts.items() for piece in pieces if piece == number]


class ListingReview(Record):
    texts: MarkedTexts
    #: Whether finance must approve the spending afterwards.
    then_approval: bool


def marked(draft: Draft, stored_ask: str) -> MarkedTexts:
    """Marks each doubt, and what was taken out of `ask`. What may not be stored may not be restored."""
    doubts, find_doubts = _doubts(draft)
    restorable = {
        value
        for found in draft.parts["ask"].findings
        if not found.is_secret and found.kind != "private"
        if (value := draft.given["ask"][found.start : found.end]) in stored_ask
    }
    taken = {each for part in draft.parts.values() for each in PLACEHOLDER.findall(part.text)}
    unused = (each for number in count(1) if (each := f"[PRIVATE_{number}]") not in taken)
    marks: dict[tuple[str, bool], ListingMark] = {}
    placeholders: dict[int, str] = {}

    def number_of(text: str, kind: str, placeholder: str | None) -> int:
        key = (text, placeholder is not None)
        if key not in marks:
            marks[key] = ListingMark(number=len(marks) + 1, kind=kind, text=text, removed=key[1])
            placeholders[len(marks)] = placeholder or next(unused)
        return marks[key].number

    def kept(text: str) -> Iterator[str | int]:
        for index, piece in enumerate(find_doubts.split(text)):
            yield number_of(piece, doubts[piece], None) if index % 2 else piece

    def pieces(name: str) -> Iterator[str | int]:
        given, part, read, written = draft.given[name], draft.parts[name], 0, 0
        for found in part.findings:
            yield from kept(given[read : found.start])
            start = written + found.start - read
            read, written = found.end, part.text.index("]", start) + 1
            value, placeholder = given[found.start : found.end], part.text[start:written]
            may_restore = value in restorable and field_of(name) not in BACKGROUND
            yield number_of(value, found.kind, placeholder) if may_restore else placeholder
        yield from kept(given[read:])

    texts = {name: list(pieces(name)) for name in draft.parts}
    return MarkedTexts(texts=texts, marks=list(marks.values()), placeholders=placeholders)


def _doubts(draft: Draft) -> tuple[dict[str, str], re.Pattern[str]]:
    """Each doubted value's kind, and a pattern for them all: a value that goes must go wherever it stands."""
    kinds: dict[str, str] = {}
    inside_a_word = set()
    for name, part in draft.parts.items():
        given = draft.given[name]
        for doubt in part.doubts:
            value = given[doubt.start : doubt.end]
            kinds.setdefault(value, doubt.kind)
            if re.search(r"\w", given[doubt.start - 1 : doubt.start] + given[doubt.end : doubt.end + 1]):
                inside_a_word.add(value)
    patterns = [
        re.escape(value) if value in inside_a_word else rf"(?<!\w){re.escape(value)}(?!\w)"
        for value in sorted(kinds, key=len, reverse=True)
    ]
    return kinds, re.compile(f"({'|'.join(patterns) or '(?!)'})")
