"""Telling whether two tool calls are the same, in memory and in saved state."""

import dataclasses
import hashlib
import hmac
import json
import re
import secrets
from collections.abc import Iterator, Mapping, Sequence, Set
from contextlib import suppress
from typing import Any

from handoff_sdk.redaction import Redactor

_MAX_DEPTH = 50
_MAX_VALUES = 100_000
_MAX_SCANNED_CHARS = 20_000
_ADDRESS = re.compile(r" at 0x[0-9a-fA-F]+")
_WORD_BREAK = re.compile(r"\\[nrt]|_|(?<=[a-z])(?=[A-Z])")
# Wider than the redactor, because a false alarm here costs only a repeat missed across processes.
_HINTS_AT_SECRET = re.compile(
    r"\b(?:pins?|t?otp|[m2]fa|cv[vc]2?|pwd?|pass|auth|authori[sz]ation|bearer|cookies?|token|log ?in|unlock)"
    r"\d*\b|pass(?:w|code|phrase)|secret|credential|(?:api|access|private)[ -]?key|\b(?:pin)?code\W+\w*\d",
    re.IGNORECASE,
)
_PROCESS_KEY = secrets.token_bytes(32)
_PLAIN = (str, int, float, bool, type(None))


def spell(args: object) -> str:
    """The arguments as text that ignores key order and memory addresses. It never raises."""
    if type(args) is str and args.startswith("{"):
        # Some frameworks pass on the model's JSON unparsed.
        with suppress(ValueError, RecursionError):
            args = json.loads(args)
    try:
        return _encode(args)
    except Exception:
        return _spell_odd(args, (), iter(range(_MAX_VALUES)))


_encode = json.JSONEncoder(sort_keys=True).encode


def _spell_odd(value: Any, parents: tuple[int, ...], allowance: Iterator[int]) -> str:
    if id(value) in parents or len(parents) > _MAX_DEPTH or next(allowance, None) is None:
        return "..."

    def inner(item: object) -> str:
        return _spell_odd(item, (*parents, id(value)), allowance)

    kind = type(value).__name__
    try:
        if isinstance(value, _PLAIN):
            return _encode(value)
        if isinstance(value, Mapping):
            return "{" + ", ".join(sorted(f"{inner(key)}: {inner(value[key])}" for key in value)) + "}"
        if isinstance(value, Set):
            return "{" + ", ".join(sorted(map(inner, value))) + "}"
        if isinstance(value, list | tuple):
            return "[" + ", ".join(map(inner, value)) + "]"
        if dataclasses.is_dataclass(value):
            return kind + inner({each.name: getattr(value, each.name) for each in dataclasses.fields(value)})
        if hasattr(type(value), "model_fields"):
            return kind + inner(dict(value))
        if isinstance(value, bytes | bytearray | memoryview):
            return repr(bytes(value))
        text, addresses = _ADDRESS.subn("", repr(value))
        if not addresses:
            return text
        # Such a repr says nothing of the contents, which the simple public attributes stand for.
        fields = getattr(value, "__dict__", {}).items()
        return text + inner({key: item for key, item in fields if key[0] != "_" and isinstance(item, _PLAIN)})
    except Exception:
        return f"<{kind}>"


class Fingerprints:
    """Digests of calls that may be stored.

    A plain digest of a PIN falls to 10,000 guesses. So a call that may hold a credential gets a keyed
    one, and the key is never saved. Given a `secret`, every call does.
    """

    def __init__(self, secret: str | bytes | None, redactor: Redactor | None) -> None:
        self._secret = secret.encode() if isinstance(secret, str) else secret
        self._redactor = redactor

    def candidates(self, call: str) -> tuple[str, str]:
        """The plain and the keyed digest: an earlier save may have used either."""
        data = call.encode(errors="backslashreplace")
        keyed = hmac.new(self._secret or _PROCESS_KEY, data, "sha256")
        return hashlib.sha256(data).hexdigest(), keyed.hexdigest()

    def storable(self, calls: Sequence[str]) -> dict[str, str]:
        clean = set() if self._secret else self._clean(calls)
        return {call: self.candidates(call)[0 if call in clean else 1] for call in calls}

    def without_secrets(self, text: str) -> str:
        try:
            return (self._redactor or Redactor()).redact(text, secrets_only=True).text
        except ValueError:
            return "[SECRET]"

    def _clean(self, calls: Sequence[str]) -> set[str]:
        # Read together, since one call can show that a word in another is a password.
        texts = {str(n): call for n, call in enumerate(set(calls)) if len(call) <= _MAX_SCANNED_CHARS}
        try:
            found = (self._redactor or Redactor()).redact_fields(texts, secrets_only=True)
        except ValueError:
            return set()
        return {
            call
            for name, call in texts.items()
            if not found[name].findings and not _HINTS_AT_SECRET.search(_WORD_BREAK.sub(" ", call))
        }
