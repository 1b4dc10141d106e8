"""`store copy`."""

from typing import Annotated

import typer

from handoff_sdk.cli.options import load_server_settings
from handoff_sdk.cli.output import Page, show
from handoff_sdk.errors import InvalidInput

app = typer.Typer(help="Look after the store.")


@app.command()
def copy(
    url: Annotated[
        str | None,
        typer.Argument(
            metavar="[URL]",
            envvar="HANDOFF_COPY_TO",
            help="An empty PostgreSQL database. Use the variable if the URL has a password.",
        ),
    ] = None,
) -> None:
    """Copy the SQLite store to PostgreSQL, verify the copy, and close the old store for good."""
    from handoff_sdk.admin.store_copy import copy_store

    if not url:
        raise InvalidInput("Put the URL of an empty PostgreSQL database in HANDOFF_COPY_TO.")
    copied = copy_store(load_server_settings().database_url, url.strip())
    page = Page().heading("The store is copied, and every row matches.")
    page.facts(
        [
            ("From", copied.source),
            ("To", copied.target),
            ("Rows", sum(copied.rows.values())),
            ("Ledger entries audited", copied.ledger_entries),
        ]
    )
    page.line().line("The old store now refuses all use. Set HANDOFF_DATABASE_URL everywhere and restart.")
    show(copied, page)
