"""Holding work to `accept_if` itself: the checks that it implies, and then a model's opinion."""

from collections.abc import Sequence

from handoff_sdk.checks import AcceptIf, Check
from handoff_sdk.core.records import CheckResult, Judgement, Opinion, Verdict
from handoff_sdk.judging import extras
from handoff_sdk.judging.evidence import Evidence
from handoff_sdk.judging.verdicts import FindCustom, combine, judge, run_check

_TYPE = AcceptIf().type
_NO_CHECKS = "The task has no checks, so a person must look."
_FORM_ONLY = "Only a person can say whether the work is what was asked for."
_AFTER_OPINION: dict[Verdict, str] = {
    "pass": "A model judged that the work meets what was asked.",
    "fail": "A model judged that the work does not meet what was asked, so a person must look.",
    "unsure": "A model could not tell whether the work meets what was asked.",
}


def judge_offline(
    specs: Sequence[Check], implied: Sequence[Check], evidence: Evidence, find_custom: FindCustom
) -> Judgement:
    """Implied checks see the work's form and not its subject, so passing them verifies nothing."""
    if not specs:
        found = combine([_run_implied(spec, evidence) for spec in implied])
        if found.verdict == "fail":
            return found
        return found.model_copy(update={"verdict": "unsure", "reason": _NO_CHECKS})
    if AcceptIf() not in specs:
        return judge(specs, evidence, find_custom)
    found = combine([_run_implied(spec, evidence) for spec in implied])
    sentence = CheckResult(
        type=_TYPE,
        verdict="fail" if found.verdict == "fail" else "unsure",
        reason=_FORM_ONLY if found.verdict == "pass" else found.reason,
        values=found.values,
        unchecked=found.unchecked,
    )
    return combine(
        [sentence if spec == AcceptIf() else run_check(spec, evidence, find_custom, specs) for spec in specs]
    )


def _run_implied(spec: Check, evidence: Evidence) -> CheckResult:
    """The user never asked for this check, so a missing extra is no fault to try again or to alert on."""
    if missing := [extra for extra in spec.needs() if not extras.installed(extra)]:
        reason = f"This was not looked at. To have it checked, run {extras.install_command(*missing)}."
        return CheckResult(type=spec.type, verdict="unsure", reason=reason)
    return run_check(spec, evidence, lambda _: None)


def with_opinion(judgement: Judgement, opinion: Opinion, *, decides: bool) -> Judgement:
    """A model settles only the sentence, and only in the worker's favour."""
    if decides and any(result.type == _TYPE for result in judgement.checks):
        settled = {
            "verdict": "pass" if opinion.verdict == "pass" else "unsure",
            "reason": opinion.unchecked or _AFTER_OPINION[opinion.verdict],
            "unchecked": opinion.unchecked,
        }
        judgement = combine(
            [each.model_copy(update=settled) if each.type == _TYPE else each for each in judgement.checks]
        )
    return judgement.model_copy(update={"opinion": opinion})
