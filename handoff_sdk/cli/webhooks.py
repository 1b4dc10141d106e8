"""`webhook`: having a marketplace's events sent here, and finding out why they do not arrive."""

import shlex
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from handoff_sdk.cli.options import open_client
from handoff_sdk.cli.output import page_for, show, when

if TYPE_CHECKING:
    from handoff_sdk.core.webhook_reports import DeliveredEvent

app = typer.Typer(help="Have a marketplace send its events here, and see what became of them.")

Marketplace = Annotated[str | None, typer.Option(metavar="NAME", help="If not the key's own.")]


@app.command()
def register(
    marketplace: Marketplace = None,
    url: Annotated[str | None, typer.Option(help="If not PUBLIC_URL/webhooks/NAME.")] = None,
) -> None:
    """Register the webhook, and print its secret once."""
    with open_client() as client:
        name = marketplace or client.marketplace
        variable = client.settings.marketplace_settings(name).webhook_secret_env
        # Made first, so that nothing can fail between getting the secret and showing it.
        page = page_for(client, name, simulated=False)
        secret = client.register_webhook(name, url)
        page.heading("The webhook is registered.")
        page.line("Its secret is not stored. Put it in the environment of `handoff serve`, and restart that:")
        page.line().line(f"{variable}={shlex.quote(secret)}")
        show({"marketplace": name, "variable": variable, "secret": secret}, page)


@app.command()
def log(limit: Annotated[int, typer.Option(min=1, max=1000, help="How many events to show.")] = 20) -> None:
    """Show the latest deliveries, and the refusals with their causes."""
    with open_client() as client:
        found, page = client._service.operator.webhook_log(limit), page_for(client)
    if found.deliveries:
        headings = ["Last delivered", "Marketplace", "Event", "Task", "Times", "Swept"]
        page.table(headings, map(_row, found.deliveries))
    else:
        page.heading("No webhook has been accepted.")
    for each in found.refusals:
        page.heading(f"Refused for {each.marketplace or 'an unknown marketplace'}: {each.code}")
        page.facts([("Times", f"{each.count:,}"), ("Last", when(each.last_at))]).quote(each.last_cause)
    if not found.refusals:
        page.heading("No webhook has been refused.")
    show(found, page)


@app.command()
def verify(
    body: Annotated[Path, typer.Argument(metavar="BODY", help="A file with the request's body.")],
    headers: Annotated[Path, typer.Argument(metavar="HEADERS", help="A file with its headers.")],
    marketplace: Marketplace = None,
) -> None:
    """Say why a saved delivery does or does not verify. Nothing is stored."""
    from handoff_sdk.cli.saved_requests import read_body, read_headers

    delivery = read_body(body), read_headers(headers)
    with open_client() as client:
        name = marketplace or client.marketplace
        found = client._service.operator.verify_webhook(name, *delivery)
        variable = client.settings.marketplace_settings(name).webhook_secret_env
        page = page_for(client, name, simulated=False)
    if found.ok:
        page.heading("It verifies.")
    elif found.changes:
        page.heading("The secret is right, but the body was changed after it was signed.")
        page.line(" ".join([*found.changes, "With that undone, the signature matches."]))
    elif found.genuine:
        page.heading("The signature matches, but a receiver would refuse it now.")
    else:
        page.heading("It does not verify.")
    if found.message:
        page.line().line(found.message)
    if found.genuine and found.code:
        page.line("An old date is to be expected of a delivery that was saved a while ago.")
    elif found.code == "bad_signature":
        page.line(
            "Other line ends, encodings and JSON layouts do not match either. Check that "
            f"{variable} is set here to the sender's secret, and that both files are of one delivery."
        )
    show(found, page)
    raise typer.Exit(0 if found.ok else 1)


def _row(event: "DeliveredEvent") -> list[object]:
    swept = "yes" if event.handled_at else "not yet"
    return [when(event.last_at), event.marketplace, event.event_id, event.task_id or "-", event.count, swept]
