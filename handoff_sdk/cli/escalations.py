"""The escalation report, as a page."""

from datetime import timedelta
from typing import TYPE_CHECKING

from handoff_sdk.cli.output import Page
from handoff_sdk.core.money import format_pence

if TYPE_CHECKING:
    from handoff_sdk.escalation.records import AnswerCost, Durations, EscalationReport

_NO_DATA = "no data"


def add_escalations(page: Page, report: "EscalationReport") -> Page:
    whose = "every key" if report.key is None else f"key {report.key}"
    page.heading(f"Escalations in {report.month}, for {whose}: {report.escalations}")
    if report.by_reason:
        page.table(
            ["Reason", "Count", "Share", "Reached a person"],
            ([r.reason, r.escalations, f"{r.share:.0%}", f"{r.handoff_rate:.0%}"] for r in report.by_reason),
        )
        page.heading("Resolved by").facts(report.resolved_by.items())
        page.heading("Not resolved").facts(report.unresolved.items())
    again = f"{report.re_escalations} of {report.tasks} tasks" if report.tasks else _NO_DATA
    page.heading("People").facts(
        [("Waiting", _times(report.waiting)), ("Touch", _times(report.touch)), ("Re-escalations", again)]
    )
    costs = [("Real", _cost(report.real)), ("Simulated", _cost(report.simulated))]
    return page.heading("Cost per verified answer").facts(costs)


def _times(times: "Durations") -> str:
    if times.median_seconds is None or times.longest_seconds is None:
        return _NO_DATA
    middle, longest = (timedelta(seconds=round(s)) for s in (times.median_seconds, times.longest_seconds))
    return f"median {middle}, longest {longest}, of {times.count}"


def _cost(cost: "AnswerCost") -> str:
    if cost.paid_pence is None:
        return _NO_DATA
    each = (
        _NO_DATA if cost.per_verified_answer_pence is None else format_pence(cost.per_verified_answer_pence)
    )
    return f"{each} ({format_pence(cost.paid_pence)} paid, {cost.verified_answers} verified)"
