"""Finding a phrase in what OCR read, which drops spaces and misreads about a letter a word."""

import re
import unicodedata
from itertools import accumulate, starmap

from handoff_sdk.redaction._unicode import normalize

#: Shorter words, and any with a digit, must be exact: "no" is not "to", nor 24 hours 21.
_MIN_FORGIVEN_CHARS = 4
#: A shorter phrase must stand alone: "bar" is not found in "barber".
_MIN_EMBEDDED_CHARS = 6


def words(text: str) -> list[str]:
    """Without case, accents or punctuation."""
    letters = normalize("NFKD", text.casefold())
    return re.findall(r"[^\W_]+", "".join(char for char in letters if not unicodedata.combining(char)))


def shows(text: str, phrase: str) -> bool:
    wanted, seen = words(phrase), words(text)
    lines = [words(line) for line in text.splitlines()]

    def is_found(at: int, word: str) -> bool:
        if len(word) >= _MIN_FORGIVEN_CHARS and word.isalpha():
            return _in_order([word], seen)
        # A number or a small word could belong to anything else on the sign, as "no" does to "no smoking".
        pairs = [wanted[start : start + 2] for start in (at - 1, at) if 0 <= start < len(wanted) - 1]
        return [word] in lines or any(_in_order(pair, seen) for pair in pairs)

    # OCR does not always give stacked words in the order in which a person reads them.
    may_be_stacked = len(lines) > 1 and len(set(wanted)) == len(wanted) > 1
    return _in_order(wanted, seen) or (may_be_stacked and all(starmap(is_found, enumerate(wanted))))


def _in_order(wanted: list[str], seen: list[str]) -> bool:
    from rapidfuzz.distance import Levenshtein

    run = "".join(seen)
    gaps = {0, *accumulate(map(len, seen))}
    # Scripts such as Chinese have no spaces to stand between.
    stands_alone = sum(map(len, wanted)) < _MIN_EMBEDDED_CHARS and "".join(wanted).isascii()

    def is_edge(at: int) -> bool:
        return at in gaps or not (stands_alone or run[at - 1 : at + 1].isdigit())

    # Each place in the run at which the words so far can end.
    ends = set(filter(is_edge, range(len(run))))
    for word in wanted:
        slips = int(len(word) >= _MIN_FORGIVEN_CHARS and word.isalpha())
        ends = {
            end
            for start in ends
            for end in range(start + len(word) - slips, min(start + len(word) + slips, len(run)) + 1)
            if Levenshtein.distance(word, run[start:end]) <= slips
        }
    return bool(wanted) and any(map(is_edge, ends))
