"""A tripwire and a monitor on a real crew's tool, and on a real AutoGen agent's."""

import asyncio
import json

import pytest
from autogen_agentchat.agents import AssistantAgent
from autogen_core import FunctionCall
from autogen_core.models import CreateResult, RequestUsage
from autogen_ext.models.replay import ReplayChatCompletionClient
from crewai.tools import tool
from crewai.tools.tool_failure import ToolFailure

from handoff_sdk.escalation import Budget, ErrorRateMonitor, ToolWatch, Tripwire
from handoff_sdk.integrations.crewai import watched
from tests.crews.test_crewai import run_crew


def in_a_crew(search, watch, queries):
    return run_crew([watched(tool(search), watch)], *[("search", {"query": query}) for query in queries])


def in_autogen(search, watch, queries):
    calls = [FunctionCall(f"c{n}", json.dumps({"query": query}), "search") for n, query in enumerate(queries)]
    usage = RequestUsage(0, 0)
    replies = [CreateResult(finish_reason="stop", content=[c], usage=usage, cached=False) for c in calls]
    able = {"function_calling": True, "vision": False, "json_output": False, "structured_output": False}
    model = ReplayChatCompletionClient(replies, model_info={**able, "family": "unknown"})
    agent = AssistantAgent("researcher", model, tools=[watch.wrap(search)])

    async def turns():
        return [(await agent.run(task="Go on")).messages[-1].content for _ in queries]

    return asyncio.run(turns())


each_framework = pytest.mark.parametrize("run", [in_a_crew, in_autogen])


@each_framework
def test_the_call_that_trips_the_wire_is_not_run(run):
    ran = []

    async def search(query: str) -> str:
        """Search the directory."""
        ran.append(query)
        return "Nothing"

    told = run(search, ToolWatch(Tripwire(Budget(40, 600, max_repeats=3))), ["bakery"] * 3)
    assert (ran, told[:2]) == (["bakery"] * 2, ["Nothing"] * 2)
    assert json.loads(told[2])["reason"] == "repeated_action"


@each_framework
def test_a_suspended_agent_runs_no_tool(run):
    ran = []

    def search(query: str) -> str:
        """Search the directory."""
        ran.append(query)
        raise ConnectionError("The directory is down.")

    told = run(search, ToolWatch(monitor=ErrorRateMonitor(window=2, action="pause")), ["a", "b", "c"])
    assert ran == ["a", "b"]
    assert "suspended" in told[2]


def test_a_failure_that_a_crews_tool_returns_is_an_error():
    def search(query: str):
        """Search the directory."""
        return ToolFailure(message="The directory is down.")

    monitor = ErrorRateMonitor(window=2, action="pause")
    in_a_crew(search, ToolWatch(monitor=monitor), ["a", "b"])
    assert monitor.suspended
