import asyncio
import json
import operator
import os
import subprocess
import sys
from datetime import timedelta
from pathlib import Path
from typing import Annotated, TypedDict

import pytest
from langchain.agents import create_agent
from langchain_core.language_models.fake_chat_models import GenericFakeChatModel
from langchain_core.messages import AIMessage
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.prebuilt import ToolNode, ToolRuntime
from langgraph.types import Command

from handoff_sdk import checks
from handoff_sdk.errors import InvalidInput
from handoff_sdk.escalation import Budget
from handoff_sdk.integrations.langgraph import Handoffs, TripwireMiddleware
from tests.integrations.conftest import ASK_WITH_EMAIL, EMAIL_WARNING
from tests.support import sweep

EXAMPLE = Path(__file__).parents[2] / "docs/examples/agents/langgraph_agent.py"
THREAD = {"configurable": {"thread_id": "t"}}
REQUEST = {"goal": "Hours", "reason": "stuck", "last_verified": "nothing", "tried": ["the website"]}
REQUEST |= {"ask": "Read the sign", "accept_if": "It gives the hours"}
TERMS = {"deadline_hours": 48, "spend_cap_pence": 1500, "checks": [checks.Text(contains="Saturday")]}
PACKET = REQUEST | TERMS


class State(TypedDict):
    notes: Annotated[list, operator.add]


class Model(GenericFakeChatModel):
    def bind_tools(self, tools, **options):
        return self


@pytest.fixture(autouse=True)
def untraced(monkeypatch):
    for name in [name for name in os.environ if name.startswith(("LANGSMITH_", "LANGCHAIN_"))]:
        monkeypatch.delenv(name)


@pytest.fixture
def handoffs(client):
    return Handoffs(client)


def chain(*nodes, saved=True):
    graph = StateGraph(State).add_sequence([(f"n{index}", node) for index, node in enumerate(nodes)])
    return graph.add_edge(START, "n0").compile(InMemorySaver() if saved else None)


def notes(*outcomes):
    return {"notes": [each["submissions"][0]["untrusted"]["text"] for each in outcomes]}


def watch(register, graph):
    results = []
    register(graph, on_result=lambda thread_id, state: results.append(state))
    return results


def sweep_later(box, client):
    box.advance(timedelta(hours=1))
    sweep(box, client)


def answer(box, client, text="Saturday"):
    box.submit(box.client.tasks(status="open")[0].id, text=text)
    sweep_later(box, client)


@pytest.mark.slow
def test_pauses_is_judged_and_resumes_in_three_processes(box, client, tmp_path, monkeypatch):
    def run(*arguments):
        return subprocess.run(
            [sys.executable, *arguments], stdout=subprocess.PIPE, text=True, check=True
        ).stdout

    assert len(run(EXAMPLE).split()) == 2
    for listing in box.listings:
        box.submit(listing.task_id, text="Sat 7-4" if "bakery" in listing.description else "Sat 9-5")
    for body, headers in box.webhooks() * 2:
        box.client.receive_webhook("sandbox", body, headers)
    box.client.sweep()
    (tmp_path / "langgraph_agent.py").write_text(EXAMPLE.read_text())
    (tmp_path / "handoff.toml").write_text('app = "langgraph_agent:app"')
    monkeypatch.setenv("HANDOFF_CONFIG", str(tmp_path / "handoff.toml"))
    assert run("-m", "handoff_sdk", "sweep").count("whitby bakery: Sat 7-4; chemist: Sat 9-5") == 1
    assert (len(box.listings), box.charged_pence) == (2, 2 * 715)


def test_two_labels_in_a_subgraph_and_a_stray_resume(box, client, handoffs):
    graph = chain(chain(lambda _: notes(*[handoffs.ask(PACKET, label=each) for each in "ab"]), saved=False))
    results = watch(handoffs.resume, graph)
    graph.invoke({"notes": []}, THREAD)
    graph.invoke(Command(resume="stray"), THREAD)
    for text in ["Saturday 1", "Saturday 2"]:
        answer(box, client, text)
    sweep_later(box, client)
    assert results == [{"notes": ["Saturday 1", "Saturday 2"]}]
    assert len(box.listings) == 2


@pytest.mark.parametrize("sweep_between", [True, False])
def test_the_tools_of_one_node_finish_in_the_sweep_of_their_last_answer(box, client, handoffs, sweep_between):
    def visit(runtime: ToolRuntime):
        """Read a shop's sign."""
        shop = runtime.tool_call_id
        return notes(handoffs.ask(PACKET | {"ask": f"Read the {shop} sign"}, label=shop))["notes"][0]

    shops = ["bakery", "chemist", "grocer"]
    graph = StateGraph(MessagesState).add_node("tools", ToolNode([visit])).add_edge(START, "tools")
    graph = graph.compile(InMemorySaver())
    results = watch(handoffs.resume, graph)
    calls = [{"name": "visit", "args": {}, "id": shop} for shop in shops]
    graph.invoke({"messages": [AIMessage("", tool_calls=calls)]}, THREAD)
    for shop in reversed(shops):
        [listing] = [each for each in box.listings if shop in each.description]
        box.submit(listing.task_id, text=f"Saturday {shop}")
        if sweep_between or shop == shops[0]:
            box.advance(timedelta(hours=1))
            assert sweep(box, client) == []
    [state] = results
    assert [told.text for told in state["messages"][1:]] == [f"Saturday {shop}" for shop in shops]


def test_unlabelled_tools_of_one_node_never_share_an_answer(box, client, handoffs):
    def visit(shop: str):
        """Read a shop's sign."""
        try:
            return handoffs.ask(PACKET | {"ask": f"Read the {shop} sign"})
        except InvalidInput as error:
            refusals.append(error.message)

    refusals = []
    graph = StateGraph(MessagesState).add_node("tools", ToolNode([visit])).add_edge(START, "tools")
    calls = [{"name": "visit", "args": {"shop": shop}, "id": shop} for shop in ("bakery", "grocer")]
    graph.compile(InMemorySaver()).invoke({"messages": [AIMessage("", tool_calls=calls)]}, THREAD)
    assert (len(box.listings), ["label" in refusal for refusal in refusals]) == (1, [True])


def test_async_graph(box, client, handoffs):
    async def node(state):
        return notes(await handoffs.aask(PACKET))

    graph = chain(node)
    results = watch(handoffs.aresume, graph)
    asyncio.run(graph.ainvoke({"notes": []}, THREAD))
    answer(box, client)
    assert results == [{"notes": ["Saturday"]}]


def test_a_business_key_outlives_new_input(box, client, handoffs):
    graph = chain(lambda _: notes(handoffs.ask(PACKET, idempotency_key="order-7")))
    results = watch(handoffs.resume, graph)
    for _ in range(2):
        graph.invoke({"notes": []}, THREAD)
    answer(box, client)
    assert (results, len(box.listings)) == ([{"notes": ["Saturday"]}], 1)


@pytest.mark.parametrize("durability", ["sync", "exit"])
def test_an_outcome_before_the_checkpoint_waits_for_it(box, client, handoffs, durability):
    runs = []

    def node(state):
        runs.append(state)
        try:
            return notes(handoffs.ask(PACKET))
        finally:
            if len(runs) == 1:
                answer(box, client)

    graph = chain(node)
    results = watch(handoffs.resume, graph)
    graph.invoke({"notes": []}, THREAD, durability=durability)
    assert (results, len(runs)) == ([], 1)
    sweep_later(box, client)
    assert results == [{"notes": ["Saturday"]}]


@pytest.mark.parametrize("where", ["asking node", "next node", "callback"])
def test_a_resume_that_fails_half_way_is_carried_on(box, client, handoffs, where):
    faults, results = {where}, []

    def passing(place, value):
        if place in faults:
            faults.clear()
            raise OSError(place)
        return value

    graph = chain(
        lambda _: passing("asking node", notes(handoffs.ask(PACKET))),
        lambda _: passing("next node", {"notes": ["done"]}),
    )
    handoffs.resume(graph, on_result=lambda _, state: results.append(passing("callback", state)))
    graph.invoke({"notes": []}, THREAD)
    answer(box, client)
    sweep_later(box, client)
    assert (results, faults, len(box.listings)) == ([{"notes": ["Saturday", "done"]}], set(), 1)


def test_an_unknown_thread_is_never_started(box, client, handoffs):
    chain(lambda _: notes(handoffs.ask(PACKET))).invoke({"notes": []}, THREAD)
    stranger = chain(lambda _: {"notes": ["started"]})
    results = watch(handoffs.resume, stranger)
    answer(box, client)
    assert (results, stranger.get_state(THREAD).created_at) == ([], None)


def test_nothing_is_bought_without_a_checkpointer(box, client, handoffs):
    with pytest.raises(InvalidInput, match="checkpointer"):
        chain(lambda _: handoffs.ask(PACKET), saved=False).invoke({"notes": []}, THREAD)
    assert not box.listings


def test_a_second_handoff_needs_a_label(box, client, handoffs):
    def node(state):
        return [handoffs.ask(PACKET | {"payout_pence": 9000}) for _ in range(2)]

    with pytest.raises(InvalidInput, match="label"):
        chain(node).invoke({"notes": []}, THREAD)


def agent_calling(names, tools, **options):
    arguments = {"look": {}, "ask_a_person": REQUEST}
    calls = [{"name": name, "args": arguments[name], "id": str(index)} for index, name in enumerate(names)]
    replies = [AIMessage("", tool_calls=[call]) for call in calls] + ["done"]
    return create_agent(Model(messages=iter(replies)), tools, checkpointer=InMemorySaver(), **options)


def test_a_refusal_reaches_the_model(box, client, handoffs):
    agent = agent_calling(["ask_a_person"], [handoffs.tool(**TERMS, payout_pence=9000)])
    told = json.loads(agent.invoke({"messages": ["go"]}, THREAD)["messages"][-2].text)
    assert (told["status"], box.listings) == ("refused", [])
    assert "cap" in told["error"]["code"]


@pytest.mark.parametrize(("seconds", "reason"), [(0, "repeated_action"), (40, "time_budget")])
def test_the_tripwire_stops_a_loop_until_a_person_helps(box, client, handoffs, seconds, reason):
    now = [0]

    def look():
        """Look it up."""
        now[0] += seconds
        return "nothing"

    budget = Budget(max_steps=9, max_seconds=60, max_repeats=9 if seconds else 3)
    agent = agent_calling(
        ["look", "look", "look", "ask_a_person", "look"],
        [look, handoffs.tool(**TERMS)],
        middleware=[TripwireMiddleware(budget, clock=lambda: now[0])],
    )
    results = watch(handoffs.resume, agent)
    agent.invoke({"messages": ["go"]}, THREAD)
    now[0] += 86_400
    answer(box, client)
    told = [each.text for each in results[0]["messages"] if each.name == "look"]
    assert json.loads(told.pop(2))["reason"] == reason
    assert told == ["nothing"] * 3


@pytest.mark.parametrize(("progress", "stopped"), [(("look", "found"), False), (("look", "other"), True)])
def test_verified_progress_holds_off_a_stall(progress, stopped):
    def look():
        """Look it up."""
        return "found"

    tripwire = TripwireMiddleware(
        Budget(max_steps=9, max_seconds=60, max_repeats=9, stall_steps=2),
        is_checkpoint=lambda tool, result: (tool, result.text) == progress,
    )
    state = agent_calling(["look"] * 4, [look], middleware=[tripwire]).invoke({"messages": ["go"]}, THREAD)
    assert any("checkpoint_stall" in each.text for each in state["messages"]) == stopped


def test_the_tripwire_counts_neither_a_pause_nor_a_replay(box, client, handoffs):
    now = [0]

    def look():
        """Look it up."""
        return handoffs.ask(PACKET, idempotency_key="once")["status"]

    tripwire = TripwireMiddleware(Budget(max_steps=2, max_seconds=60), clock=lambda: now[0])
    agent = agent_calling(["look", "look"], [look], middleware=[tripwire])
    results = watch(handoffs.resume, agent)
    agent.invoke({"messages": ["go"]}, THREAD)
    now[0] += 86_400
    answer(box, client)
    sweep_later(box, client)
    assert [each.text for each in results[0]["messages"] if each.name == "look"] == ["accepted"] * 2


def test_a_blocked_request_and_a_warning_reach_the_model(box, client, handoffs, blocks_once):
    agent = agent_calling(["ask_a_person"] * 2, [handoffs.tool(**TERMS, ask=ASK_WITH_EMAIL)])
    results = watch(handoffs.resume, agent)
    agent.invoke({"messages": ["go"]}, THREAD)
    answer(box, client)
    refused, bought = [json.loads(each.text) for each in results[0]["messages"] if each.type == "tool"]
    assert refused == blocks_once
    assert (bought["status"], bought["warnings"]) == ("accepted", [EMAIL_WARNING])
