"""`report`: a month in figures."""

from typing import Annotated

import typer

from handoff_sdk.cli.escalations import add_escalations
from handoff_sdk.cli.options import open_client
from handoff_sdk.cli.output import page_for, show
from handoff_sdk.errors import InvalidInput

app = typer.Typer()


@app.command()
def report(
    escalations: Annotated[bool, typer.Option("--escalations", help="Why agents got stuck.")] = False,
    month: Annotated[str | None, typer.Option(metavar="YYYY-MM", help="If not this month.")] = None,
    key: Annotated[str | None, typer.Option(help="Leave out for every key.")] = None,
) -> None:
    """Report on a month."""
    if not escalations:
        raise InvalidInput("Say which report: `handoff report --escalations`.")
    with open_client(key) as client:
        figures = client.escalations(month=month, key=key)
        show(figures, add_escalations(page_for(client), figures))
