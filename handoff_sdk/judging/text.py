"""The check on a worker's note."""

from collections.abc import Sequence

from handoff_sdk.checks import Question, Text
from handoff_sdk.core.records import CheckResult
from handoff_sdk.judging.evidence import Evidence
from handoff_sdk.judging.notes import folded, only_asks, visible, without_answers


def judge_text(spec: Text, evidence: Evidence, questions: Sequence[Question] = ()) -> CheckResult:
    """The lines that answer `questions`, which other checks ask, are not part of the note."""
    multiline = [question.label for question in questions if question.type == "opening_hours"]
    own = without_answers(evidence.text, [question.label for question in questions], multiline=multiline)
    result = _judge(spec, own)
    if result.verdict == "fail" and _judge(spec, evidence.text).verdict != "fail":
        # A listing asks for those lines "in your note", and a remark may share a line with an answer.
        reason = f"The note is as asked only if its answers count. Without them: {result.reason}"
        return CheckResult(type=spec.type, verdict="unsure", reason=reason)
    return result


def _judge(spec: Text, text: str) -> CheckResult:
    length, note = len(visible(text).replace("\r\n", "\n").strip()), folded(text)
    missing = [phrase for phrase in spec.contains if folded(phrase) not in note]
    if length < spec.min_chars:
        reason = f"The note has {length} characters, and needs at least {spec.min_chars}."
    elif spec.max_chars is not None and length > spec.max_chars:
        reason = f"The note has {length} characters, and may have at most {spec.max_chars}."
    elif missing:
        reason = "The note does not mention " + " or ".join(f'"{phrase}"' for phrase in missing) + "."
    elif only_asks(text):
        return CheckResult(type=spec.type, verdict="unsure", reason="The note only asks a question.")
    else:
        return CheckResult(type=spec.type, verdict="pass", reason="The note is as asked.")
    return CheckResult(type=spec.type, verdict="fail", reason=reason)
