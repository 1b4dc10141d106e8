"""Agents that a monitor has suspended."""

from datetime import datetime

from handoff_sdk.errors import NotFound
from handoff_sdk.escalation.health import check_agent_name
from handoff_sdk.store import agents
from handoff_sdk.workflows.context import Context


def suspended(ctx: Context) -> list[tuple[str, datetime, str]]:
    """Each one's name, since when, and why."""
    with ctx.store.read() as conn:
        return [(row["name"], row["suspended_at"], row["reason"]) for row in agents.suspended(conn)]


def resume(ctx: Context, name: str) -> bool:
    """Whether it was suspended."""
    with ctx.store.write() as conn:
        if agents.find(conn, check_agent_name(name)) is None:
            raise NotFound(
                f"No agent in {ctx.store.name} is named {name}. `handoff resume` lists the suspended."
            )
        return agents.resume(conn, name)
