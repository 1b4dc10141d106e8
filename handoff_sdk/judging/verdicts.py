"""Runs a packet's checks over evidence."""

import logging
from collections.abc import Callable, Sequence
from typing import Any

from handoff_sdk import checks
from handoff_sdk.checks._any_of import questions_in
from handoff_sdk.core.records import CheckResult, Judgement
from handoff_sdk.core.tracebacks import log_unexpected
from handoff_sdk.core.tracing import span
from handoff_sdk.judging.custom import custom_result
from handoff_sdk.judging.evidence import CouldNotCheck, Evidence
from handoff_sdk.judging.legibility import judge_legible_text
from handoff_sdk.judging.photos import (
    judge_not_reused,
    judge_photos,
    judge_taken_after_posting,
    judge_taken_near,
)
from handoff_sdk.judging.questions import judge_choice, judge_fields
from handoff_sdk.judging.text import judge_text
from handoff_sdk.judging.time_limit import within

log = logging.getLogger("handoff_sdk")

#: For each built-in check. It is there to end a hang, and leaves room for reading many photos.
TIME_LIMIT_SECONDS = 180.0

#: Gives the user's function for a custom check, if one is registered.
FindCustom = Callable[[checks.Custom], Callable[[Evidence], object] | None]

_JUDGES: dict[type[checks.Check], Callable[[Any, Evidence], CheckResult]] = {
    checks.Photos: judge_photos,
    checks.LegibleText: judge_legible_text,
    checks.TakenNear: judge_taken_near,
    checks.TakenAfterPosting: judge_taken_after_posting,
    checks.NotReused: judge_not_reused,
    checks.Choice: judge_choice,
    checks.Fields: judge_fields,
}


def judge(
    specs: Sequence[checks.Check], evidence: Evidence, find_custom: FindCustom = lambda _: None
) -> Judgement:
    return combine([run_check(spec, evidence, find_custom, specs) for spec in specs])


def combine(results: list[CheckResult]) -> Judgement:
    for verdict in ("fail", "unsure"):
        if reasons := [result.reason for result in results if result.verdict == verdict]:
            unchecked = _unchecked(results) if verdict == "unsure" else None
            return Judgement(verdict=verdict, reason=" ".join(reasons), checks=results, unchecked=unchecked)
    return Judgement(verdict="pass", reason="Every check passed.", checks=results)


def run_check(
    spec: checks.Check, evidence: Evidence, find_custom: FindCustom, beside: Sequence[checks.Check] = ()
) -> CheckResult:
    """`beside` holds the checks that the same work must also pass."""
    with span("check", check=spec.type) as note:
        result = _run_check(spec, evidence, find_custom, beside)
        note(verdict=result.verdict)
    return result


def _run_check(
    spec: checks.Check, evidence: Evidence, find_custom: FindCustom, beside: Sequence[checks.Check]
) -> CheckResult:
    try:
        if isinstance(spec, checks.AnyOf):
            return _any_of(spec, evidence, find_custom, [each for each in beside if each is not spec])
        if isinstance(spec, checks.Custom):
            return _custom(spec, evidence, find_custom)
        if isinstance(spec, checks.Text):
            return within(TIME_LIMIT_SECONDS, lambda: judge_text(spec, evidence, questions_in(beside)))
        return within(TIME_LIMIT_SECONDS, lambda: _JUDGES[type(spec)](spec, evidence))
    except TimeoutError:
        log.warning("The %s check ran out of time.", spec.type)
        cause = "This check did not finish in time."
    except CouldNotCheck as failure:
        cause = str(failure)
    except Exception as error:
        log_unexpected(f"The {spec.type} check failed", error)
        cause = f"This check could not be run: it raised {type(error).__name__}."
    return CheckResult(type=spec.type, verdict="unsure", reason=cause, unchecked=cause)


def _unchecked(results: Sequence[CheckResult]) -> str | None:
    return next((result.unchecked for result in results if result.unchecked), None)


def _any_of(
    spec: checks.AnyOf, evidence: Evidence, find_custom: FindCustom, beside: Sequence[checks.Check]
) -> CheckResult:
    results = []
    for alternative in spec.checks:
        result = run_check(alternative, evidence, find_custom, beside)
        if result.verdict == "pass":
            return result.model_copy(update={"type": spec.type})
        results.append(result)
    if doubts := [result.reason for result in results if result.verdict == "unsure"]:
        return CheckResult(
            type=spec.type, verdict="unsure", reason=" ".join(doubts), unchecked=_unchecked(results)
        )
    reasons = " ".join(result.reason for result in results)
    return CheckResult(type=spec.type, verdict="fail", reason=f"None of the alternatives was met. {reasons}")


def _custom(spec: checks.Custom, evidence: Evidence, find_custom: FindCustom) -> CheckResult:
    # Finding it may import the user's app, which is not charged to the check's own time.
    function = within(TIME_LIMIT_SECONDS, lambda: find_custom(spec))
    if function is None:
        raise CouldNotCheck("This check's function is not registered.")
    result = custom_result(within(spec.timeout, lambda: function(evidence)), spec.text)
    # The function may have seen only part of the work.
    problem = next((file.problem for file in evidence.files if file.problem), None)
    if result.verdict == "fail" and problem:
        return result.model_copy(update={"verdict": "unsure", "reason": problem})
    return result
