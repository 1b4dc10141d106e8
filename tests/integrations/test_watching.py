"""A tripwire and a monitor on real frameworks, with scripted models."""

import asyncio
import json

import agents
import pytest
from langchain.agents import create_agent
from langchain_core.language_models.fake_chat_models import GenericFakeChatModel
from langchain_core.messages import AIMessage

from handoff_sdk.escalation import AgentSuspended, Budget, ErrorRateMonitor
from handoff_sdk.integrations import langgraph, openai_agents, pydantic_ai
from tests.integrations.test_pausing_runners import (
    agent_framework,
    answer,
    ask,
    maf,
    microsoft_runner,
    openai_runner,
    pai,
    pydantic_runner,
    results_of,
    start,
)

ROOMY = Budget(40, 600)


def on_openai(client, script, tool, budget=ROOMY, **options):
    tool = tool if isinstance(tool, agents.FunctionTool) else agents.function_tool(tool)
    return openai_runner(client, script, tools=openai_agents.watch_tools([tool], budget, **options))


def on_microsoft(client, script, tool, budget=ROOMY, **options):
    middleware = [agent_framework.TripwireMiddleware(budget, **options)]
    return microsoft_runner(client, script, tools=[maf.tool(tool)], middleware=middleware)


def on_pydantic(client, script, tool, **options):
    capability = pydantic_ai.TripwireCapability(ROOMY, goal="Confirm hours", **options)
    return pydantic_runner(client, script, tools=[tool], capabilities=[capability])


both = pytest.mark.parametrize("build", [on_openai, on_microsoft])


@pytest.fixture
def ran():
    return []


@pytest.fixture
def search(ran):
    def search(query: str) -> str:
        """Search."""
        ran.append(query)
        if query == "bad":
            raise pai.ModelRetry("The directory is down.")
        return query

    return search


def in_turn(*steps):
    calls = [("search", {"query": step}) if isinstance(step, str) else step for step in steps]
    return lambda told: calls[len(told) : len(told) + 1]


@both
def test_a_loop_is_stopped_and_counts_afresh_once_a_person_answers(box, client, build, search, ran):
    runner = build(client, in_turn("hours", "hours", "hours", ask("bakery"), "hours"), search)
    results = results_of(runner)
    [task_id] = start(runner).waiting_for
    assert len(ran) == 2
    answer(box, client, task_id)
    [[_, _, stopped, outcome, last]] = results
    assert (stopped["reason"], stopped["tried"]) == ("repeated_action", ["Called search 3 times"])
    assert (outcome["status"], last) == ("accepted", "hours")


@both
def test_runs_at_once_do_not_share_a_count(client, build, search):
    runner = build(client, in_turn("hours", "hours"), search)

    async def three():
        return await asyncio.gather(*(runner.run("Find the hours", run_id=name) for name in "abc"))

    assert [json.loads(run.output) for run in asyncio.run(three())] == [["hours", "hours"]] * 3


@both
def test_a_checkpoint_puts_off_a_stall(client, build, search, ran):
    def is_checkpoint(tool, result):
        return (result if isinstance(result, str) else result[0].text) == "b"

    budget = Budget(40, 600, stall_steps=3)
    run = start(build(client, in_turn(*"abcde"), search, budget, is_checkpoint=is_checkpoint))
    assert (ran, json.loads(run.output)[-1]["reason"]) == (list("abcd"), "checkpoint_stall")


@pytest.mark.parametrize("build", [on_openai, on_microsoft, on_pydantic])
def test_errors_that_the_framework_handles_still_suspend_the_agent(client, build, search, ran):
    monitor = ErrorRateMonitor(window=2, action="pause")
    with pytest.raises((agents.UserError, maf.MiddlewareFailure, AgentSuspended)) as raised:
        start(build(client, in_turn("good", "bad", "more"), search, monitor=monitor))
    assert isinstance(raised.value.__cause__ or raised.value, AgentSuspended)
    assert ran == ["good", "bad"]


@pytest.mark.parametrize(
    "run", [lambda agent, said: agent.invoke(said), lambda agent, said: asyncio.run(agent.ainvoke(said))]
)
def test_errors_suspend_a_langgraph_agent(run, search, ran):
    class Model(GenericFakeChatModel):
        def bind_tools(self, tools, **options):
            return self

    arguments = [{"query": "good"}, {"wrong": "name"}, {"query": "more"}]
    turns = [
        AIMessage("", tool_calls=[{"name": "search", "args": each, "id": str(each)}]) for each in arguments
    ]
    middleware = langgraph.TripwireMiddleware(ROOMY, monitor=ErrorRateMonitor(window=2, action="pause"))
    with pytest.raises(AgentSuspended):
        run(
            create_agent(Model(messages=iter(turns)), [search], middleware=[middleware]), {"messages": ["Go"]}
        )
    assert ran == ["good"]


def test_an_openai_tool_that_times_out_is_an_error(client):
    @agents.function_tool(timeout=0.01)
    async def search(query: str) -> str:
        await asyncio.Event().wait()

    monitor = ErrorRateMonitor(window=1, action="pause")
    start(on_openai(client, in_turn("hours"), search, monitor=monitor))
    assert monitor.suspended


def test_the_original_openai_tool_is_not_watched(client, search, ran):
    tool, monitor = agents.function_tool(search), ErrorRateMonitor(window=1, action="pause")
    openai_agents.watch_tools([tool], ROOMY, monitor=monitor)
    start(openai_runner(client, in_turn("bad", "bad", "bad"), tools=[tool]))
    assert (len(ran), monitor.suspended) == (3, False)
