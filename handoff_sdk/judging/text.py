"""The check on a worker's note."""

import unicodedata

from handoff_sdk.checks import Text
from handoff_sdk.core.records import CheckResult
from handoff_sdk.judging.evidence import Evidence


def judge_text(spec: Text, evidence: Evidence) -> CheckResult:
    length = len(evidence.text.strip())
    missing = [phrase for phrase in spec.contains if _folded(phrase) not in _folded(evidence.text)]
    if length < spec.min_chars:
        reason = f"The note has {length} characters, and needs at least {spec.min_chars}."
    elif spec.max_chars is not None and length > spec.max_chars:
        reason = f"The note has {length} characters, and may have at most {spec.max_chars}."
    elif missing:
        reason = "The note does not mention " + " or ".join(f'"{phrase}"' for phrase in missing) + "."
    else:
        return CheckResult(type=spec.type, verdict="pass", reason="The note is as asked.")
    return CheckResult(type=spec.type, verdict="fail", reason=reason)


def _folded(text: str) -> str:
    return " ".join(unicodedata.normalize("NFKC", text).casefold().split())
