"""`report`: a month in figures."""

from typing import Annotated, Literal

import typer

from handoff_sdk.cli.escalations import add_escalations
from handoff_sdk.cli.judging import add_judging
from handoff_sdk.cli.options import open_client, shared
from handoff_sdk.cli.output import headed_page, page_for, show, write_file
from handoff_sdk.cli.statement import add_statement
from handoff_sdk.errors import InvalidInput

app = typer.Typer()


@app.command()
def report(
    month: Annotated[str | None, typer.Option(metavar="YYYY-MM", help="If not this month.")] = None,
    key: Annotated[str | None, typer.Option(help="Leave out for every key.")] = None,
    as_of: Annotated[
        str | None, typer.Option(metavar="T", help="As it stood at the end of a date, or at a time.")
    ] = None,
    simulated: Annotated[
        bool | None, typer.Option("--simulated/--real", help="Which book, if not that of the key.")
    ] = None,
    csv: Annotated[bool, typer.Option("--csv", help="Print one row for each ledger entry.")] = False,
    journal: Annotated[bool, typer.Option("--journal", help="Print a double-entry journal as CSV.")] = False,
    layout: Annotated[
        Literal["csv", "xero", "quickbooks"] | None, typer.Option("--format", help="The journal's layout.")
    ] = None,
    escalations: Annotated[bool, typer.Option("--escalations", help="Why agents got stuck.")] = False,
    judging: Annotated[
        bool, typer.Option("--judging", help="How checks and the model compare with reviewers.")
    ] = False,
) -> None:
    """Report on a month: what was paid, held and refused."""
    if (journal or layout) and not (
        journal and month and not (as_of or escalations or judging or shared().json)
    ):
        raise InvalidInput(
            "--journal needs --month, and takes only --format, --key and the book.", code="usage"
        )
    if csv and shared().json:
        raise InvalidInput("Choose --csv or --json, not both.", code="usage")
    if (escalations or judging) and (
        csv or as_of is not None or simulated is not None or escalations == judging
    ):
        raise InvalidInput(
            f"--{'judging' if judging else 'escalations'} takes only --month and --key.", code="usage"
        )
    with open_client(key) as client:
        if journal and month:
            write_file(client.finance.journal(month, format=layout or "csv", key=key, simulated=simulated))
        elif escalations:
            climbs = client.escalations(month=month, key=key)
            show(climbs, add_escalations(page_for(client), climbs))
        elif judging:
            verdicts = client.judging(month=month, key=key)
            show(verdicts, add_judging(page_for(client), verdicts))
        elif csv:
            write_file(client.finance.export_csv(month, key=key, as_of=as_of, simulated=simulated))
        else:
            figures = client.finance.report(month, key=key, as_of=as_of, simulated=simulated)
            used = ", ".join(line.name for line in figures.by_marketplace)
            named = used or (client.marketplace if simulated is None else "none this month")
            page = headed_page(client.store, named, simulated=figures.simulated)
            show(figures, add_statement(page, figures))
