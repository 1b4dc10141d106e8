"""`doctor`: getting an account ready."""

from collections import Counter

import typer

from handoff_sdk.cli.options import Key, open_client
from handoff_sdk.cli.output import Page, show

app = typer.Typer()

_STYLES = {"ok": "green", "warning": "yellow", "problem": "red"}


@app.command()
def doctor(key: Key = None) -> None:
    """Check the set-up, spending nothing, and say what to fix."""
    with open_client(key) as client:
        found = client.doctor()
        page = Page().facts([("Store", client.store), ("Marketplace", client.marketplace)]).line()
    for item in found:
        page.line(f"{item.level:<8} {item.topic}", _STYLES[item.level]).line(item.message, margin=" " * 9)
    counts = Counter(item.level for item in found)
    page.heading(f"Problems: {counts['problem']}. Warnings: {counts['warning']}.")
    show({"ok": not counts["problem"], "diagnoses": found}, page)
    raise typer.Exit(1 if counts["problem"] else 0)
