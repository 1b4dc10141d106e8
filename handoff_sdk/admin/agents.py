"""Agents that a monitor has suspended."""

from handoff_sdk.core.records import SuspendedAgent
from handoff_sdk.errors import NotFound
from handoff_sdk.escalation.health import check_agent_name
from handoff_sdk.runtime.context import Context
from handoff_sdk.store import agents


def suspended(ctx: Context) -> list[SuspendedAgent]:
    with ctx.store.read() as conn:
        return [
            SuspendedAgent(agent=row["name"], suspended_at=row["suspended_at"], reason=row["reason"])
            for row in agents.suspended(conn)
        ]


def resume(ctx: Context, name: str) -> bool:
    """Whether it was suspended."""
    with ctx.store.write() as conn:
        if agents.find(conn, check_agent_name(name)) is None:
            raise NotFound(
                f"No agent in {ctx.store.name} is named {name}. `handoff resume` lists the suspended."
            )
        return agents.resume(conn, name)
