"""`caps import`: set many keys' caps from a spreadsheet, all or none."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, TypedDict

import typer

from handoff_sdk.cli.options import open_client
from handoff_sdk.cli.output import Page, page_for, show
from handoff_sdk.core.money import format_pence
from handoff_sdk.errors import HandoffError

if TYPE_CHECKING:
    from handoff_sdk.core.records import Spend


class _Change(TypedDict):
    key: str
    before: dict[str, int | None] | None
    after: dict[str, int]


def import_caps(
    file: Annotated[Path, typer.Argument(help="A CSV with columns for key, per-task cap and monthly cap.")],
    yes: Annotated[bool, typer.Option("--yes", "-y", help="Apply the changes without asking.")] = False,
    why: Annotated[str, typer.Option(metavar="REASON", help="The reason, for the history.")] = "",
) -> None:
    """Set caps from a CSV file: show the changes, then apply all of them or none."""
    from handoff_sdk.spend.caps_file import read_caps

    with open_client() as client:
        current = {spend.key: _caps_of(spend) for spend in client.finance.spend_by_key()}
        wanted = read_caps(file, current)
        changes = [
            _Change(key=key, before=current.get(key), after=caps)
            for key, caps in wanted.items()
            # The sandbox's starter caps look the same as stored ones, but do not hold for real money.
            if caps != current.get(key) or not client.finance.history(key)
        ]
        page = page_for(client)
        if changes:
            page.table(["Key", "Per task", "Monthly"], map(_row, changes))
            if not yes:
                _confirm(page)
                page = Page()
            client.finance.set_many_caps(wanted, why=why or f"Imported from {file.name}")
    unchanged = sorted(wanted.keys() - {change["key"] for change in changes})
    page.line().line(f"Keys changed: {len(changes)}. Already as in the file: {len(unchanged)}.")
    show({"changes": changes, "unchanged": unchanged}, page)


def _caps_of(spend: "Spend") -> dict[str, int | None]:
    return {"per_task_cap_pence": spend.per_task_cap_pence, "monthly_cap_pence": spend.monthly_cap_pence}


def _row(change: _Change) -> list[str]:
    before = change["before"]
    row = [change["key"] + (" (new)" if before is None else "")]
    for name, pence in change["after"].items():
        was = (before or {}).get(name)
        row.append(("" if was in (None, pence) else f"{format_pence(was or 0)} -> ") + format_pence(pence))
    return row


def _confirm(page: Page) -> None:
    # On standard error, so that --json still prints one value and a redirected run still shows the question.
    print(f"{page.render()}\nApply these changes? [y/N] ", end="", file=sys.stderr, flush=True)
    try:
        answer = sys.stdin.readline(100) if sys.stdin else ""
    except (OSError, ValueError):
        answer = ""
    if not (answer and sys.stdin.isatty()):
        print(file=sys.stderr)
    if answer.strip().lower() not in ("y", "yes"):
        raise HandoffError("Nothing was changed. Answer yes, or pass --yes.", code="not_confirmed")
