"""Runs a packet's checks over evidence."""

import logging
from collections.abc import Callable, Sequence
from typing import Any

from handoff_sdk import checks
from handoff_sdk.core.records import CheckResult, Judgement
from handoff_sdk.judging.evidence import Evidence
from handoff_sdk.judging.photos import judge_photos
from handoff_sdk.judging.text import judge_text

log = logging.getLogger("handoff_sdk")

_JUDGES: dict[type[checks.Check], Callable[[Any, Evidence], CheckResult]] = {
    checks.Photos: judge_photos,
    checks.Text: judge_text,
}


def judge(specs: Sequence[checks.Check], evidence: Evidence) -> Judgement:
    if not specs:
        return Judgement(verdict="unsure", reason="The task has no checks, so a person must look.")
    results = [_run(spec, evidence) for spec in specs]
    for verdict in ("fail", "unsure"):
        if reasons := [result.reason for result in results if result.verdict == verdict]:
            return Judgement(verdict=verdict, reason=" ".join(reasons), checks=results)
    return Judgement(verdict="pass", reason="Every check passed.", checks=results)


def _run(spec: checks.Check, evidence: Evidence) -> CheckResult:
    try:
        return _JUDGES[type(spec)](spec, evidence)
    except Exception as error:
        # Only the type: the message could quote the worker's text.
        log.warning("The %s check raised %s.", spec.type, type(error).__name__)
        return CheckResult(type=spec.type, verdict="unsure", reason="This check could not be run.")
