"""`resume`."""

from typing import Annotated

import typer

from handoff_sdk.cli.options import open_client
from handoff_sdk.cli.output import page_for, show, when
from handoff_sdk.errors import NotFound

app = typer.Typer()


@app.command()
def resume(
    agent: Annotated[str | None, typer.Argument(metavar="[AGENT]", help="The agent's name.")] = None,
) -> None:
    """Let a suspended agent work again, or list those that are suspended."""
    from handoff_sdk.escalation.health import check_agent_name
    from handoff_sdk.store import agents

    with open_client() as client:
        page, store = page_for(client), client._ctx.store
        if agent is None:
            with store.read() as conn:
                rows = [(row["name"], row["suspended_at"], row["reason"]) for row in agents.suspended(conn)]
            if rows:
                page.table(["Agent", "Since", "Why"], [(name, when(at), why) for name, at, why in rows])
            else:
                page.line("No agent is suspended.")
            show([{"agent": name, "suspended_at": at, "reason": why} for name, at, why in rows], page)
            return
        with store.write() as conn:
            if agents.find(conn, check_agent_name(agent)) is None:
                raise NotFound(
                    f"No agent in {store.name} is named {agent}. `handoff resume` lists the suspended."
                )
            was_suspended = agents.resume(conn, agent)
    state = "may work again" if was_suspended else "was not suspended"
    page.line(f"Agent {agent} {state}. Its recent results are cleared.")
    show({"agent": agent, "was_suspended": was_suspended}, page)
