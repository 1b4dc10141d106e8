"""Tells whose record a labelled field belongs to, in JSON, YAML, a log line or a form."""

import re

from ._rule import Match, before

_CLOSED_OBJECT = re.compile(r"\w{0,30}\W{0,4}\{[^{}]*\}")
_OWNER = re.compile(
    r"(?<![a-z])(?:(?P<business>store|shop|branch|business|merchant|venue|vendor|location|pickup|place|site)"
    r"|customer|client|patient|tenant|buyer|guest|user|recipient|resident|member|shipping|billing|home)"
    r"(?:s|_?name|_?id|_?address)?[\"']? ?[:=]"
)
_PROSE = re.compile(r"[a-z]+ [a-z]+ [a-z]+")


def _record(match: Match) -> str:
    return _CLOSED_OBJECT.sub("", before(match, 240).lower())


def is_business_field(match: Match) -> bool:
    owners = list(_OWNER.finditer(_record(match)))
    return bool(owners and owners[-1]["business"])


def is_personal_field(match: Match) -> bool:
    """Whether the record is headed as a person's, or has already lost a person's details."""
    record = _record(match)
    owners = list(_OWNER.finditer(record))
    if owners and owners[-1]["business"]:
        return False
    latest = max(record.rfind("\ufffc"), owners[-1].end() if owners else -1)
    return latest >= 0 and not _PROSE.search(record, latest)
