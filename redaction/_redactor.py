"""Decides what goes from a set of fields, and writes the placeholders."""

import re
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from functools import cache

from ._disguises import MASK, PLACEHOLDER, Edited, undisguise
from ._findings import SECRET_KINDS, Finding, Hit, Redacted
from ._repeats import Literals, Repeats, identity, with_base64
from ._scanner import Scanner

_PLACE_KINDS = frozenset({"address", "postcode"})
_UNMASKED = re.compile(f"[^{MASK}]+")
_MAX_PASSES = 8


@cache
def _scanner(secrets_only: bool) -> Scanner:
    from .rules import RULES  # Deferred, so that importing the package costs almost nothing.

    return Scanner([rule for rule in RULES if rule.kind in SECRET_KINDS or not secrets_only])


class Redactor:
    """Removes credentials, personal data and internal details, and keeps what a worker needs.

    `patterns` are regular expressions and `terms` are words or phrases, removed as private.
    `secrets` are exact values, removed as credentials. One redactor can serve many threads.
    """

    def __init__(
        self, *, patterns: Sequence[str] = (), terms: Sequence[str] = (), secrets: Sequence[str] = ()
    ) -> None:
        if isinstance(patterns, str) or isinstance(secrets, str):
            raise TypeError("Expected a sequence of strings, not one string: wrap it in a list.")
        self._patterns = [_compile(pattern, number) for number, pattern in enumerate(patterns, 1)]
        self._terms = Literals(terms)
        self._secret_values = [secret for secret in secrets if secret.strip()]
        self._secrets = Literals(with_base64(self._secret_values), anywhere=True)

    def redact(
        self,
        text: str,
        *,
        public: Iterable[str] = (),
        private: Iterable[str] = (),
        secrets_only: bool = False,
    ) -> Redacted:
        """Redact one text. The options are those of `redact_fields`."""
        return self.redact_fields({"": text}, public=public, private=private, secrets_only=secrets_only)[""]

    def redact_fields(
        self,
        fields: Mapping[str, str],
        *,
        public: Iterable[str] = (),
        private: Iterable[str] = (),
        places: Collection[str] = (),
        secrets_only: bool = False,
    ) -> dict[str, Redacted]:
        """Redact texts that belong together: a value found in one is removed from all.

        `public` strings are kept, unless they are credentials or cards; `private` strings always go.
        `places` names the fields that hold the place of work, whose address is kept everywhere.
        With `secrets_only`, only credentials, cards and `private` strings go.
        """
        kept, removed = Literals(public), Literals(private, anywhere=True)
        workplaces = [identity(undisguise(text).text) for name, text in fields.items() if name in places]
        repeats = Repeats()
        hits: dict[str, list[Hit]] = {name: [] for name in fields}
        outputs = {name: Edited(text, ()) for name, text in fields.items()}
        # A removal changes its neighbours' context, so the output is rescanned until nothing more is found.
        for _ in range(_MAX_PASSES):
            views = {name: undisguise(output.text) for name, output in outputs.items()}
            found = {}
            for name, view in views.items():
                candidates = [
                    *(Hit(*span, "private", "private") for span in removed.find(view.text)),
                    *self._scan(view.text, secrets_only),
                ]
                found[name] = list(_unprotected(candidates, view.text, kept, workplaces))
                for hit in found[name]:
                    if hit.kind != "private":
                        repeats.learn(hit, view.text[hit.start : hit.end])
            for name, view in views.items():
                found[name] += _unprotected(list(repeats.find(view.text)), view.text, kept, workplaces)
            if not any(found.values()):
                break
            for name, view in views.items():
                traced = [_trace(hit, view, outputs[name], repeats) for hit in found[name]]
                hits[name] = _merge(hits[name] + traced, fields[name])
            outputs = _write_placeholders(fields, hits)
        return {
            name: Redacted(outputs[name].text, tuple(Finding(h.kind, h.start, h.end, h.rule) for h in found))
            for name, found in hits.items()
        }

    def _scan(self, text: str, secrets_only: bool) -> list[Hit]:
        hits = [Hit(*span, "credential", "own_secret") for span in self._secrets.find(text)]
        hits += _scanner(secrets_only).scan(text, self._secret_values)
        if not secrets_only:
            hits += (Hit(*span, "private", "user_term") for span in self._terms.find(text))
            for regex in self._patterns:
                hits += (Hit(*match.span(), "private", "user_pattern") for match in regex.finditer(text))
        return hits


def _compile(pattern: str, number: int) -> re.Pattern[str]:
    try:
        return re.compile(pattern)
    except re.error as error:
        raise ValueError(f"Redaction pattern {number} is not a regular expression: {error}") from None


def _unprotected(hits: list[Hit], text: str, public: Literals, workplaces: list[str]) -> Iterator[Hit]:
    """The hits, less placeholders, public strings and the place of work."""
    if not hits:
        return
    is_public = bytearray(len(text))
    for start, end in public.find(text):
        is_public[start:end] = b"\1" * (end - start)
    for hit in hits:
        value = text[hit.start : hit.end]
        if hit.kind in _PLACE_KINDS and any(_is_at(identity(value), place) for place in workplaces):
            continue
        flags = is_public[hit.start : hit.end]
        if any(flags) and hit.kind not in SECRET_KINDS and hit.rule != "private":
            if all(flags):
                continue
            if hit.kind in {"name", "address"}:
                value = "".join(MASK if flag else char for flag, char in zip(flags, value, strict=True))
        if value and MASK not in value:
            yield hit
            continue
        for piece in _UNMASKED.finditer(value):
            if identity(piece[0]):
                start = hit.start + piece.end() - len(piece[0].lstrip())
                yield hit._replace(start=start, end=start + len(piece[0].strip()))


def _is_at(address: str, place: str) -> bool:
    """Whether an address repeats the place of work. It may add a town to it, but not a street to a town."""
    return address in place or (place[:1].isdigit() and not place.isdigit() and address.startswith(place))


def _trace(hit: Hit, view: Edited, output: Edited, repeats: Repeats) -> Hit:
    """Move a hit from the scanned view to the text as given, and settle which value it is."""
    value = view.text[hit.start : hit.end]
    if hit.identity:
        key = hit.identity
    elif hit.kind == "name":
        key = repeats.person(value)
    else:
        key = value if hit.kind in SECRET_KINDS else identity(value)
    if hit.kind in {"card", "phone"}:  # However it is spaced, and with or without a country code.
        key = identity(key)[-10 if hit.kind == "phone" else 0 :]
    return Hit(*output.source_span(*view.source_span(hit.start, hit.end)), hit.kind, hit.rule, key)


def _merge(hits: list[Hit], text: str) -> list[Hit]:
    """Join hits that overlap, and neighbouring parts of one name. A secret's kind outranks any other."""
    merged: list[Hit] = []
    for hit in sorted(hits, key=lambda hit: (hit.start, -hit.end)):
        last = merged[-1] if merged else None
        if last and (
            hit.start < last.end
            or (
                hit.kind == last.kind == "name"
                and hit.identity == last.identity
                and text[last.end : hit.start] in {" ", "-"}
            )
        ):
            winner = hit if hit.kind in SECRET_KINDS and last.kind not in SECRET_KINDS else last
            merged[-1] = winner._replace(start=last.start, end=max(last.end, hit.end))
        else:
            merged.append(hit)
    return merged


def _write_placeholders(fields: Mapping[str, str], hits: Mapping[str, list[Hit]]) -> dict[str, Edited]:
    taken = {placeholder for text in fields.values() for placeholder in PLACEHOLDER.findall(text)}
    counts: Counter[str] = Counter()
    assigned: dict[tuple[str, str], str] = {}

    def placeholder(hit: Hit) -> str:
        while (hit.kind, hit.identity) not in assigned:
            counts[hit.kind] += 1
            if (candidate := f"[{hit.kind.upper()}_{counts[hit.kind]}]") not in taken:
                assigned[hit.kind, hit.identity] = candidate
        return assigned[hit.kind, hit.identity]

    return {
        name: Edited(text, ((hit.start, hit.end, placeholder(hit)) for hit in hits[name]))
        for name, text in fields.items()
    }
