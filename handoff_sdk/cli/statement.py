"""A month's report, as a page."""

from typing import TYPE_CHECKING

from handoff_sdk.cli.output import Page, when
from handoff_sdk.core.money import format_pence
from handoff_sdk.core.text import one_line

if TYPE_CHECKING:
    from handoff_sdk.spend.statement import Report, ReportFigures, ReportKeyLine, UnverifiedPayment

_MOST_ROWS = 25
_LONGEST_NAME = 60


def add_statement(page: Page, report: "Report") -> Page:
    book, other = ("Simulated", "real") if report.simulated else ("Real", "simulated")
    whose = "every key" if report.key is None else f"key {report.key}"
    moment = "" if report.as_of is None else f", as of {when(report.as_of)}"
    page.heading(f"{book} spend in {report.month}, for {whose}{moment}")
    _add_totals(page, report)
    if report.other_book_has_entries:
        page.line().line(f"The {other} book also has entries for this month. See them with --{other}.")
    if report.by_key:
        page.heading("Caps").table(
            ["Key", "Cap", "Paid and held", "Remaining", "Projected"],
            (
                [
                    _name(k),
                    _cap(k.cap_pence),
                    *_money(k.used_pence, k.remaining_pence - k.over_pence, k.projected_pence),
                ]
                for k in report.by_key
            ),
        )
    if report.tasks:
        held = "Accrued" if report.closed else "Held"
        _add_lines(page, "key", held, [(_name(line), line) for line in report.by_key if line.tasks])
        _add_lines(page, "marketplace", held, [(line.name, line) for line in report.by_marketplace])
        _add_lines(page, "reason", held, [(line.name, line) for line in report.by_reason])
        for group in report.by_label:
            rest = [("(none)", group.unlabelled)] if group.unlabelled.tasks else []
            _add_lines(page, f"label {group.label}", held, [*((v.name, v) for v in group.values), *rest])
    if report.unverified:
        page.heading("Paid without verification").table(
            ["Task", "Submission", "Paid", "Why"],
            (
                [u.task_id, u.submission_id, format_pence(u.paid_pence), _why_paid(u)]
                for u in report.unverified
            ),
        )
    if report.refused:
        page.heading("Refused").table(
            ["Key", "Cause", "Times", "Asked for"],
            ([r.key, r.code, r.count, format_pence(r.asked_pence)] for r in report.refused),
        )
    return page


def _name(line: "ReportKeyLine") -> str:
    return line.key if line.parent is None else f"{line.key} (part of {line.parent})"


def _add_totals(page: Page, report: "Report") -> None:
    paid, fees, tax, held, disputed = _amounts(report)
    overall = report.overall_cap_pence
    page.facts(
        [
            ("Cap" if report.key else "Keys' caps", _cap(report.cap_pence)),
            ("Overall cap", None if overall is None else format_pence(overall)),
            ("Paid", f"{paid}, of which fees {fees} and tax {tax}"),
            ("Accruals (held)" if report.closed else "Held", f"{held}, of which disputed {disputed}"),
            ("Remaining", format_pence(report.remaining_pence)),
            ("Projected end", None if report.closed else format_pence(report.projected_pence)),
            ("Paid unverified", format_pence(report.unverified_pence)),
            (
                "  could not be checked",
                format_pence(report.unchecked_pence) if report.unchecked_pence else None,
            ),
            ("Tasks", report.tasks),
            ("Refusals", sum(refusal.count for refusal in report.refused)),
        ]
    )


def _add_lines(page: Page, by: str, held: str, lines: "list[tuple[str, ReportFigures]]") -> None:
    page.heading(f"By {by}").table(
        ["Name", "Tasks", "Paid", "Fees", "Tax", held, "Disputed"],
        ([one_line(name, _LONGEST_NAME), line.tasks, *_amounts(line)] for name, line in lines[:_MOST_ROWS]),
    )
    if len(lines) > _MOST_ROWS:
        page.line(f"And {len(lines) - _MOST_ROWS} more, which --json and --csv include.")


def _amounts(line: "ReportFigures") -> list[str]:
    return _money(line.paid_pence, line.fee_pence, line.tax_pence, line.held_pence, line.disputed_pence)


def _money(*pence: int) -> list[str]:
    return [format_pence(amount) for amount in pence]


def _cap(pence: int | None) -> str:
    return "not set" if pence is None else format_pence(pence)


def _why_paid(payment: "UnverifiedPayment") -> str:
    if payment.lost_dispute:
        return "lost dispute"
    return "could not be checked" if payment.unchecked else "not approved"
