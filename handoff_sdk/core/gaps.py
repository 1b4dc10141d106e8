"""The gaps that secrets leave in a stored packet, and whether a later packet's words could fill them.

A digest of a credential would confirm a guess at it, so a gap is described only by its shape.
"""

import json
import re
from collections.abc import Iterator, Sequence
from itertools import islice

#: Stands for a secret in an outline, which is JSON.
GAP = json.dumps("\0").strip('"')
_MAX_FILLER_CHARS = 1000
# These bound the search, in a text that could be cut into fillers in very many ways.
_MAX_STOPS = 40
_MAX_READINGS = 10
_CLAUSE_END = re.compile(r"[.,;:!?]\s|\n")


def describe(secret: str, digest: str | None = None) -> str:
    """Such as `2 plain`: how many words, and whether all are ordinary. Then a digest, if that may be kept."""
    words = secret.split()
    plain = all(word.isalpha() and (word.islower() or word.istitle()) for word in words)
    shape = f"{len(words)} {'plain' if plain else 'mixed'}"
    return f"{shape}:{digest}" if digest else shape


def agree(ours: Sequence[str], theirs: Sequence[str] | None) -> bool:
    """Whether two outlines that are alike may have had the same in their gaps."""
    return theirs is None or len(ours) != len(theirs) or all(map(_may_be_one, ours, theirs))


def fill(outline: str, gaps: Sequence[str], earlier: str, earlier_gaps: Sequence[str] | None) -> bool:
    """Whether `outline` is `earlier`, with something in each gap that could be what stood there."""
    first, *pieces = earlier.split(GAP)
    if not outline.startswith(first):
        return False

    def fits(number: int, start: int, stop: int) -> bool:
        try:
            filler = json.loads(f'"{outline[start:stop]}"')
        except ValueError:  # It runs past the end of its string.
            return False
        if earlier_gaps is None or len(earlier_gaps) != len(pieces):
            # Format 0001 kept no shapes. A missed repeat would publish the secret, so allow a whole phrase.
            return not _CLAUSE_END.search(filler)
        if filler != "\0":
            return _may_be_one(describe(filler), earlier_gaps[number])
        return len(gaps) != outline.count(GAP) or _may_be_one(
            gaps[outline.count(GAP, 0, start)], earlier_gaps[number]
        )

    starts = [len(first)]
    for number, piece in enumerate(pieces):
        ends = (
            stop + len(piece)
            for start in starts
            for stop in _stops(outline, start, piece)
            if fits(number, start, stop)
        )
        starts = sorted(set(islice(ends, _MAX_READINGS)))
    return len(outline) in starts


def _stops(outline: str, start: int, piece: str) -> Iterator[int]:
    """Where a filler that begins at `start` could stop, with `piece` next."""
    stop = start
    for _ in range(_MAX_STOPS):
        if (stop := outline.find(piece, stop + 1, start + _MAX_FILLER_CHARS + len(piece))) < 0:
            return
        yield stop


def _may_be_one(ours: str, theirs: str) -> bool:
    (our_shape, _, our_digest), (their_shape, _, their_digest) = ours.partition(":"), theirs.partition(":")
    return our_digest == their_digest if our_digest and their_digest else our_shape == their_shape
