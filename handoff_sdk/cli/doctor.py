"""`doctor` and `webhook`: getting an account ready."""

import shlex
from collections import Counter
from typing import Annotated

import typer

from handoff_sdk.cli.options import Key, open_client
from handoff_sdk.cli.output import Page, page_for, show

app = typer.Typer()
webhook = typer.Typer(help="Have a marketplace send its events here.")
app.add_typer(webhook, name="webhook")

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


@webhook.command()
def register(
    marketplace: Annotated[str | None, typer.Option(metavar="NAME", help="If not the key's own.")] = None,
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
