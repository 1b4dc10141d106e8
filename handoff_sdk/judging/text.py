"""The check on a worker's note."""

from handoff_sdk.checks import Text
from handoff_sdk.core.records import CheckResult
from handoff_sdk.judging.evidence import Evidence
from handoff_sdk.judging.notes import folded, only_asks, visible


def judge_text(spec: Text, evidence: Evidence) -> CheckResult:
    length, note = len(visible(evidence.text).replace("\r\n", "\n").strip()), folded(evidence.text)
    missing = [phrase for phrase in spec.contains if folded(phrase) not in note]
    if length < spec.min_chars:
        reason = f"The note has {length} characters, and needs at least {spec.min_chars}."
    elif spec.max_chars is not None and length > spec.max_chars:
        reason = f"The note has {length} characters, and may have at most {spec.max_chars}."
    elif missing:
        reason = "The note does not mention " + " or ".join(f'"{phrase}"' for phrase in missing) + "."
    elif only_asks(evidence.text):
        return CheckResult(type=spec.type, verdict="unsure", reason="The note only asks a question.")
    else:
        return CheckResult(type=spec.type, verdict="pass", reason="The note is as asked.")
    return CheckResult(type=spec.type, verdict="fail", reason=reason)
