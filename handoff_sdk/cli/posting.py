"""`preview` and `post`."""

from collections import Counter
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from handoff_sdk.cli.failures import logging_all_but
from handoff_sdk.cli.options import Key, open_client
from handoff_sdk.cli.output import Page, page_for, show, when
from handoff_sdk.core.money import format_pence

if TYPE_CHECKING:
    from handoff_sdk.core.records import Preview, Quote

app = typer.Typer()

PacketFile = Annotated[Path, typer.Argument(metavar="FILE", help="A packet: .json, .toml or .yaml.")]


@app.command()
def preview(file: PacketFile, key: Key = None) -> None:
    """Show a packet's listing and cost. Nothing is posted."""
    from handoff_sdk.core.packet import Handoff

    with open_client(key) as client:
        plan = client.preview(Handoff.from_file(file))
        page = page_for(client, plan.marketplace, plan.simulated).heading("What a stranger would read")
    add_listing(page, plan)
    show(plan, page.line().line("Nothing was held or published."))


@app.command()
def post(
    file: PacketFile,
    key: Key = None,
    idempotency_key: Annotated[str | None, typer.Option(help="A new one buys the same packet again.")] = None,
    retry_of: Annotated[str | None, typer.Option(metavar="ID", help="The task that this repeats.")] = None,
) -> None:
    """Hold the money and publish a packet."""
    from handoff_sdk.core.packet import Handoff

    with open_client(key) as client, logging_all_but() as shown:
        task = client.post(Handoff.from_file(file), idempotency_key=idempotency_key, retry_of=retry_of)
        shown += task.warnings
        page = page_for(client, task.marketplace, task.simulated).heading("The public listing")
    add_listing(page, task)
    page.heading(f"Task {task.id} is {task.status}.")
    if task.replayed:
        page.line("It was already posted, so nothing more was bought.")
    if task.attention:
        page.line(task.attention, "yellow")
    show(task, page.line(f"Follow it: handoff status {task.id}"))


def add_listing(page: Page, plan: "Preview") -> None:
    page.quote(f"{plan.listing.title}\n\n{plan.listing.description}").line()
    kinds: dict[str, list[str]] = {}
    for redaction, count in Counter(plan.redactions).items():
        kind = redaction.kind.replace("_", " ")
        kinds.setdefault(redaction.field, []).append(kind if count == 1 else f"{kind} ({count})")
    removed = "; ".join(f"{field}: {', '.join(found)}" for field, found in kinds.items())
    page.facts(
        [
            ("Removed", removed or "nothing"),
            ("Cost", _cost(plan.quote)),
            ("Key", plan.key),
            ("Deadline", when(plan.deadline)),
            ("Outcome by", plan.outcome_by and when(plan.outcome_by)),
        ]
    )
    for warning in plan.warnings:
        page.line(f"Warning: {warning}", "yellow")


def _cost(quote: "Quote") -> str:
    parts = {"payout": quote.payout_pence, "fee": quote.fee_pence, "tax": quote.tax_pence}
    terms = " + ".join(f"{format_pence(pence)} {name}" for name, pence in parts.items() if pence)
    if quote.slots > 1:
        terms = f"{quote.slots} x ({terms})"
    if quote.margin_pence:
        terms += f" + {format_pence(quote.margin_pence)} exchange margin"
    return f"{format_pence(quote.total_pence)} = {terms}"
