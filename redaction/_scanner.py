"""Runs only the rules whose triggers a text holds."""

import binascii
import re
from base64 import urlsafe_b64decode
from collections import defaultdict
from collections.abc import Iterator, Sequence

from ._findings import SECRET_KINDS, Hit
from ._rule import Rule

_DIGITS_AS_ZERO = bytes.maketrans(b"123456789", b"000000000")
_BASE64 = re.compile(r"(?<![\w+/-])(?P<body>[A-Za-z0-9+/_-]{16,}+)={0,2}")


class Scanner:
    def __init__(self, rules: Sequence[Rule]) -> None:
        self._rules = rules
        self._by_trigger: dict[str, list[int]] = defaultdict(list)
        for index, rule in enumerate(rules):
            for trigger in rule.triggers.split("|"):
                self._by_trigger[trigger].append(index)

    def scan(self, text: str, secrets: Sequence[str] = ()) -> list[Hit]:
        """Every hit in undisguised text, the hits of earlier rules first."""
        hits = list(self._apply_rules(text))
        for match in _BASE64.finditer(text):
            if (decoded := _decode(match["body"])) and (
                any(secret in decoded for secret in secrets)
                or re.fullmatch(r"[\w.@-]{2,64}:[^\s/]{6,}", decoded)
                or any(hit.kind in SECRET_KINDS or hit.kind == "email" for hit in self._apply_rules(decoded))
            ):
                hits.append(Hit(*match.span(), "credential", "base64"))
        return hits

    def _apply_rules(self, text: str) -> Iterator[Hit]:
        shape = text.encode("ascii", "replace").lower().translate(_DIGITS_AS_ZERO).decode()
        present = filter(shape.__contains__, self._by_trigger)
        for index in sorted({index for trigger in present for index in self._by_trigger[trigger]}):
            rule = self._rules[index]
            for start, end in rule.spans(text):
                yield Hit(start, end, rule.kind, rule.name)


def _decode(body: str) -> str:
    try:
        return urlsafe_b64decode(body + "==").decode()
    except (binascii.Error, UnicodeDecodeError):
        return ""
