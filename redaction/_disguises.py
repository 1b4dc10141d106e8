"""Undoes disguises, so that rules read plain text and removals still land on the original."""

import html
import re
import unicodedata
from bisect import bisect_right
from collections.abc import Iterable
from urllib.parse import unquote

from ._findings import KINDS
from ._unicode import normalize

MASK = "\ufffc"
"""What rules see in place of a placeholder, so that they never read one as a label or a value."""

PLACEHOLDER = re.compile(rf"\[(?:{'|'.join(sorted(KINDS)).upper()})_[0-9]{{1,6}}\]")
_DISGUISE = re.compile(
    rf"(?=[^ -$'-Z^-~])(?:{PLACEHOLDER.pattern}|%[CDcd]\w%[89ABab]\w"
    rf"|%[Ee]\w(?:%[89ABab]\w){{2}}|%(?:25){{0,2}}[0-7][0-9A-Fa-f]"
    r"|\\u[0-9A-Fa-f]{4}|\\[/\"]|\\[nrt](?=[A-Z0-9\\ -])|&(?:#[0-9]{2,5}|#x[0-9A-Fa-f]{2,4}|amp|quot|nbsp);"
    r"|[^\x00-\x7f£])"
)
_NEXT_SETTING = re.compile(r"(?:\\n)?(?: |[A-Za-z][A-Za-z_-]{2,40}(?:=|: ))")
_ESCAPES = {"\\/": "/", '\\"': '"', "\\n": "\n", "\\r": "\r", "\\t": "\t"}
_PUNCTUATION = dict.fromkeys("\u2010\u2011\u2012\u2013\u2212", "-")
_PUNCTUATION |= dict.fromkeys("\u2018\u2019", "'") | dict.fromkeys("\u201c\u201d", '"')
_LOOKALIKES = dict(
    zip("\u0430\u0435\u043e\u0440\u0441\u0445\u0443\u0455\u0456\u03bf", "aeopcxysio", strict=True)
)
"""Cyrillic and Greek letters that pass for Latin ones."""
_MOST_MARKS = 30
"""Sorting one letter's marks takes quadratic time, so a longer run is read in pieces."""


class Edited:
    """A text with some stretches replaced, which can trace any span back to the source."""

    def __init__(self, source: "str | Edited", edits: Iterable[tuple[int, int, str]]) -> None:
        self._earlier = source if isinstance(source, Edited) else None
        source = source.text if isinstance(source, Edited) else source
        self._starts: list[int] = []
        self._edits: list[tuple[int, int, int]] = []
        parts = []
        read = written = 0
        for start, end, replacement in edits:
            parts += [source[read:start], replacement]
            self._starts.append(written + start - read)
            written = self._starts[-1] + len(replacement)
            self._edits.append((written, start, end))
            read = end
        self.text: str = "".join(parts) + source[read:]

    def source_span(self, start: int, end: int) -> tuple[int, int]:
        span = self._source_of(start)[0], self._source_of(end - 1)[1]
        return self._earlier.source_span(*span) if self._earlier else span

    def _source_of(self, position: int) -> tuple[int, int]:
        index = bisect_right(self._starts, position) - 1
        if index < 0:
            return position, position + 1
        written, start, end = self._edits[index]
        if position < written:
            return start, end
        return end + position - written, end + position - written + 1


def undisguise(text: str) -> Edited:
    found = ((match, _as_latin(match) or _plain(match[0])) for match in _DISGUISE.finditer(text))
    decoded = Edited(text, ((*match.span(), plain) for match, plain in found if plain != match[0]))
    return decoded if decoded.text.isascii() else _join_marks(decoded)


def with_escaped_spaces_joined(text: str) -> str:
    """The text as `undisguise` reads it, place for place, but with no value ended by `%20` or `\\t`."""

    def joined(match: re.Match[str]) -> str:
        is_a_space = match[0].isascii() and _plain(match[0]).isspace()
        return "~" if is_a_space and not _NEXT_SETTING.match(text, match.end()) else match[0]

    return undisguise(_DISGUISE.sub(joined, text)).text


def _join_marks(view: Edited) -> Edited:
    """Makes an accent typed after its letter read as the accented letter, and be removed with it."""
    marks = "".join(sorted(filter(_is_mark, set(view.text))))
    if not marks:
        return view
    letters = re.finditer(f"(?s:.?)[{marks}]{{1,{_MOST_MARKS}}}", view.text)
    return Edited(view, ((*letter.span(), _composed(letter[0])) for letter in letters))


def _is_mark(character: str) -> bool:
    """Korean vowels and final consonants join the letter before them, as accents do."""
    return unicodedata.category(character)[0] == "M" or "\u1160" <= character <= "\u11ff"


def _composed(letter: str) -> str:
    return "".join(part for part in normalize("NFC", letter) if unicodedata.category(part) != "Mn")


def _as_latin(match: re.Match[str]) -> str | None:
    """A lookalike is a disguise only beside a Latin letter, so that Russian and Greek stay as they are."""
    latin = _LOOKALIKES.get(match[0])
    if latin and re.search("[A-Za-z]", match.string[max(0, match.start() - 1) : match.end() + 1]):
        return latin
    return None


def _plain(disguise: str) -> str:
    if disguise[0] == "[":
        return MASK
    if disguise[0] == "%":
        disguise = unquote(re.sub(r"^%(?:25)+(?=..)", "%", disguise))
    elif disguise[0] == "&":
        disguise = html.unescape(disguise)
    elif disguise[0] == "\\":
        disguise = _ESCAPES.get(disguise) or chr(int(disguise[2:], 16))
    return "".join(map(_plain_character, disguise))


def _plain_character(character: str) -> str:
    category = unicodedata.category(character)
    if category == "Cf":
        return ""
    if category == "Nd":
        return str(unicodedata.digit(character))
    if character == MASK:  # Only a real placeholder may pass for one.
        return "\ufffd"
    return _PUNCTUATION.get(character) or normalize("NFKC", character)
