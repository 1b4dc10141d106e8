"""A model's opinion and the judging report, as parts of a page."""

from typing import TYPE_CHECKING

from handoff_sdk.cli.output import Page

if TYPE_CHECKING:
    from handoff_sdk.core.judging_report import JudgingReport
    from handoff_sdk.core.records import Opinion


def add_opinion(page: Page, opinion: "Opinion | None") -> None:
    if opinion is None:
        return
    page.heading(f"The opinion of {opinion.model}: {opinion.verdict}")
    if opinion.unchecked:
        page.line(opinion.unchecked)
    else:
        rows = [(part.requirement, part.verdict, part.reason) for part in opinion.parts]
        page.table(["Requirement", "Verdict", "Reason"], rows)


def add_judging(page: Page, report: "JudgingReport") -> Page:
    whose = "every key" if report.key is None else f"key {report.key}"
    page.heading(f"Submissions that a person decided in {report.month}, for {whose}: {report.reviewed}")
    if rows := [*report.checks, *report.models]:
        page.table(
            ["Check or model", "Agreed", "Passed, but rejected", "Failed, but accepted", "Unsure"],
            (
                [
                    row.name,
                    row.passed_and_accepted + row.failed_and_rejected,
                    row.passed_but_rejected,
                    row.failed_but_accepted,
                    row.unsure_and_accepted + row.unsure_and_rejected,
                ]
                for row in rows
            ),
        )
    tokens = f"{report.input_tokens:,} in, {report.output_tokens:,} out"
    return page.heading("The model").facts(
        [("Accepted", str(report.decided_by_model)), ("Calls", str(report.model_calls)), ("Tokens", tokens)]
    )
