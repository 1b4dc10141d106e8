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
    with open_client() as client:
        page = page_for(client)
        if agent is None:
            agents = client.suspended_agents()
            if rows := [(each.agent, when(each.suspended_at), each.reason) for each in agents]:
                page.table(["Agent", "Since", "Why"], rows)
            else:
                page.line("No agent is suspended.")
            show(agents, page)
            return
        was_suspended = client.resume_agent(agent)
    state = "may work again" if was_suspended else "was not suspended"
    page.line(f"Agent {agent} {state}. Its recent results are cleared.")
    show({"agent": agent, "was_suspended": was_suspended}, page)
