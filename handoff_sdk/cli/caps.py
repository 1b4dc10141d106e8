"""`caps` and `verify`: finance's commands."""

from typing import TYPE_CHECKING, Annotated

import typer

from handoff_sdk.cli.options import open_client
from handoff_sdk.cli.output import Page, page_for, show
from handoff_sdk.core.money import format_pence, parse_amount

if TYPE_CHECKING:
    from handoff_sdk.core.records import Spend

app = typer.Typer()
caps = typer.Typer(help="Set and show each key's spending caps.")
app.add_typer(caps, name="caps")

Amount = Annotated[str | None, typer.Option(metavar="AMOUNT", help="With its unit: 15.50GBP or 1550p.")]


@caps.command("set")
def set_caps(
    key: Annotated[str, typer.Argument(help="The budget's name.")],
    per_task: Amount = None,
    monthly: Amount = None,
    time_zone: Annotated[str | None, typer.Option(help="Where months begin, as in Europe/London.")] = None,
) -> None:
    """Change the caps that are given."""
    with open_client(key) as client:
        spend = client.finance.set_caps(
            key,
            per_task_pence=None if per_task is None else parse_amount(per_task),
            monthly_pence=None if monthly is None else parse_amount(monthly),
            time_zone=time_zone,
        )
        show(spend, _add_spend(page_for(client), [spend]))


@caps.command("show")
def show_caps(
    key: Annotated[str | None, typer.Argument(help="Leave out for every key.")] = None,
    month: Annotated[str | None, typer.Option(metavar="YYYY-MM", help="If not this month.")] = None,
) -> None:
    """Show caps, and what is held, paid and left."""
    with open_client(key) as client:
        spends = client.finance.spend_by_key(month=month) if key is None else [client.spend(month=month)]
        show(spends if key is None else spends[0], _add_spend(page_for(client), spends))


@app.command()
def verify() -> None:
    """Check that the books add up."""
    with open_client() as client:
        audit = client.finance.verify()
        page = page_for(client).heading("The books add up." if audit.ok else "The books do not add up.")
    page.facts([("Ledger entries", audit.entries), *(("Problem", problem) for problem in audit.problems)])
    show(audit, page)
    raise typer.Exit(0 if audit.ok else 1)


def _add_spend(page: Page, spends: "list[Spend]") -> Page:
    page.table(["Key", "Month", "Per task", "Monthly", "Held", "Paid", "Left", "Money"], map(_row, spends))
    if any(None in (spend.per_task_cap_pence, spend.monthly_cap_pence) for spend in spends):
        page.line().line("A key cannot spend until both of its caps are set.", "yellow")
    return page


def _row(spend: "Spend") -> list[str]:
    limits = [spend.per_task_cap_pence, spend.monthly_cap_pence]
    amounts = [*limits, spend.reserved_pence, spend.settled_pence, spend.remaining_pence]
    figures = ["unset" if pence is None else format_pence(pence) for pence in amounts]
    return [spend.key, spend.month, *figures, "simulated" if spend.simulated else "real"]
