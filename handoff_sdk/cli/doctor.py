"""`doctor`: getting an account ready."""

from collections import Counter
from pathlib import Path
from typing import Annotated

import typer

from handoff_sdk.cli.options import Key, open_client
from handoff_sdk.cli.output import Page, show

app = typer.Typer()

_REPORT = Path("handoff-rehearsal.json")
_STYLES = {"ok": "green", "warning": "yellow", "problem": "red"}


@app.command()
def doctor(
    key: Key = None,
    rehearse: Annotated[
        bool, typer.Option("--rehearse", help=f"Also try each marketplace's free calls, and write {_REPORT}.")
    ] = False,
) -> None:
    """Check the set-up, spending nothing, and say what to fix."""
    with open_client(key) as client:
        found = client.doctor(rehearse=_REPORT if rehearse else None)
        page = Page().facts([("Store", client.store), ("Marketplace", client.marketplace)]).line()
    for item in found:
        page.line(f"{item.level:<8} {item.topic}", _STYLES[item.level]).line(item.message, margin=" " * 9)
    counts = Counter(item.level for item in found)
    page.heading(f"Problems: {counts['problem']}. Warnings: {counts['warning']}.")
    result: dict[str, object] = {"ok": not counts["problem"], "diagnoses": found}
    if rehearse:
        result["report"] = str(_REPORT)
        page.line(f"The replies' shapes are in {_REPORT}. It holds no values, so it can go in a bug report.")
    show(result, page)
    raise typer.Exit(1 if counts["problem"] else 0)
