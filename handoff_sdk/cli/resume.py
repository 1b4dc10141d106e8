"""`resume`."""

from typing import Annotated

import typer

from handoff_sdk.cli.options import open_client
from handoff_sdk.cli.output import page_for, show, when

app = typer.Typer()


@app.command()
def resume(
    agent: Annotated[str | None, typer.Argument(metavar="[AGENT]", help="The agent's name.")] = None,
) -> None:
    """Let a suspended agent work again, or list those that are suspended."""
    from handoff_sdk.workflows import agents

    with open_client() as client:
        page = page_for(client)
        if agent is None:
            rows = agents.suspended(client._ctx)
            if rows:
                page.table(["Agent", "Since", "Why"], [(name, when(at), why) for name, at, why in rows])
            else:
                page.line("No agent is suspended.")
            show([{"agent": name, "suspended_at": at, "reason": why} for name, at, why in rows], page)
            return
        was_suspended = agents.resume(client._ctx, agent)
    state = "may work again" if was_suspended else "was not suspended"
    page.line(f"Agent {agent} {state}. Its recent results are cleared.")
    show({"agent": agent, "was_suspended": was_suspended}, page)
