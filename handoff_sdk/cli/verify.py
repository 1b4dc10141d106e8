"""`verify` and `adjust`: checking the books, and correcting them."""

import typer

from handoff_sdk.cli.options import open_client
from handoff_sdk.cli.output import page_for, show

app = typer.Typer()


@app.command()
def verify() -> None:
    """Check that the books add up."""
    with open_client() as client:
        audit = client.finance.verify()
        page = page_for(client).heading("The books add up." if audit.ok else "The books do not add up.")
    page.facts([("Ledger entries", audit.entries), *(("Problem", problem) for problem in audit.problems)])
    show(audit, page)
    raise typer.Exit(0 if audit.ok else 1)
