"""Unicode normalisation in linear time."""

import re
import unicodedata
from itertools import pairwise
from typing import Literal

# Every combining mark, among other symbols. The two halfwidth letters decompose to marks.
_LONG_RUN = re.compile(r"(?:[^\w\s\x00-\x7f]|[\uff9e\uff9f]){30}(?=[^\x00-\x7f])")


def normalize(form: Literal["NFC", "NFKC", "NFKD"], text: str) -> str:
    """Sorting a run of marks is quadratic and holds the GIL, so a run is cut after 30, as UAX #15 allows."""
    if text.isascii():
        return text
    cuts = [0, *(run.end() for run in _LONG_RUN.finditer(text)), len(text)]
    return "".join(unicodedata.normalize(form, text[start:end]) for start, end in pairwise(cuts))
