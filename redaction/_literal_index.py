"""Where any of many strings may begin in a text, in time that does not grow with their number."""

from collections import defaultdict
from collections.abc import Iterable


class LiteralIndex:
    """Sets case and spacing aside, so it may offer a place that does not match, but misses none."""

    def __init__(self, values: Iterable[str]) -> None:
        self._by_key: dict[str, list[str]] = defaultdict(list)
        # Each prefix of 1, 2, 4... characters, with the lengths of the keys that it is the longest one of.
        self._lengths: dict[str, set[int]] = {}
        for value in values:
            key = _key(value)
            self._by_key[key].append(value)
            for power in range(len(key).bit_length()):
                lengths = self._lengths.setdefault(key[: 2**power], set())
            lengths.add(len(key))

    def possible_starts(self, text: str) -> dict[str, list[int]]:
        """For each value that may be in the text, the positions in order."""
        keyed = _key(text)
        positions = (position for position, char in enumerate(text) if not char.isspace())
        starts = defaultdict(list)
        for offset, position in enumerate(positions):
            size, room = 1, len(keyed) - offset
            while size <= room and (lengths := self._lengths.get(keyed[offset : offset + size])) is not None:
                for length in lengths:
                    if length <= room:
                        for value in self._by_key.get(keyed[offset : offset + length], ()):
                            starts[value].append(position)
                size *= 2
        return starts


def _key(text: str) -> str:
    """One character for each that is not a space: the same one for any that `re.IGNORECASE` equates."""
    text = "".join(text.split())
    if text.isascii():
        return text.upper()
    return text.translate({ord(char): char.lower()[0].upper()[0] for char in set(text)})
