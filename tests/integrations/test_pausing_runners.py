"""Three frameworks, each real and with a scripted model, pass the same cases."""

import asyncio
import json
import shutil
import subprocess
import sys
import warnings
from dataclasses import dataclass
from datetime import timedelta
from pathlib import Path

import agents
import pydantic_ai as pai
import pytest
from agents.testing import ModelStep, ScriptedModel, assistant_message, function_call
from pydantic_ai.models.function import FunctionModel

from handoff_sdk import AsyncHandoffClient, checks
from handoff_sdk.errors import InvalidInput, InvalidSettings
from handoff_sdk.escalation import Budget
from handoff_sdk.integrations import openai_agents, pydantic_ai
from tests.integrations.conftest import ASK_WITH_EMAIL, EMAIL_WARNING
from tests.support import sweep

# The framework imports a module that OpenTelemetry has deprecated.
with warnings.catch_warnings(action="ignore", category=DeprecationWarning):
    import agent_framework as maf

    from handoff_sdk.integrations import agent_framework

EXAMPLES = Path(__file__).parents[2] / "docs/examples/agents"
TERMS = {
    "deadline_hours": 48,
    "payout_pence": 650,
    "spend_cap_pence": 5000,
    "checks": [checks.Text(contains="Saturday")],
}
agents.set_tracing_disabled(True)


def ask(shop, **more):
    fields = {"goal": "Confirm hours", "reason": "none online", "last_verified": "address", "tried": ["web"]}
    return "ask_a_person", {**fields, "ask": f"Read the {shop}'s sign", "accept_if": "Gives hours", **more}


def delete_everything() -> str:
    raise AssertionError("This was never approved.")


def numbered(told, calls, call_id):
    return [(call_id or f"c{len(told) + n}", *call) for n, call in enumerate(calls)]


def pydantic_runner(client, script, tools=(), call_id=None, capabilities=(), **settings):
    """`script` takes the tool results so far, and gives the next calls, or nothing to finish with them."""

    def model(messages, info):
        told = [p.content for m in messages for p in m.parts if isinstance(p, pai.ToolReturnPart)]
        calls = [pai.ToolCallPart(*call, id_) for id_, *call in numbered(told, script(told), call_id)]
        return pai.ModelResponse(calls or [pai.TextPart(json.dumps(told))])

    agent = pai.Agent(
        FunctionModel(model),
        tools=[pydantic_ai.ask_a_person, pai.Tool(delete_everything, requires_approval=True), *tools],
        capabilities=capabilities,
        output_type=[str, pai.DeferredToolRequests],
    )
    return pydantic_ai.HandoffRunner(
        client, agent, **{"name": "a", "folder": "runs", "terms": TERMS, **settings}
    )


def openai_runner(client, script, tools=(), call_id=None, **settings):
    def model(call):
        outputs = [item["output"] for item in call.input if "output" in item]
        told = [json.loads(text) if text.startswith("{") else text for text in outputs]
        calls = [function_call(*call, call_id=id_) for id_, *call in numbered(told, script(told), call_id)]
        return calls or [assistant_message(json.dumps(told))]

    agent = agents.Agent(
        name="a",
        model=ScriptedModel([ModelStep.respond(model)] * 20),
        tools=[
            openai_agents.ask_a_person,
            agents.function_tool(delete_everything, needs_approval=True),
            *tools,
        ],
    )
    return openai_agents.HandoffRunner(
        client, agent, **{"name": "a", "folder": "runs", "terms": TERMS, **settings}
    )


def microsoft_runner(client, script, tools=(), call_id=None, middleware=None, **settings):
    class Model(maf.FunctionInvocationLayer, maf.BaseChatClient):
        async def _inner_get_response(self, *, messages, **options):
            outputs = [c.result for m in messages for c in m.contents if c.type == "function_result"]
            told = [json.loads(text) if text.startswith("{") else text for text in outputs]
            calls = [
                maf.Content.from_function_call(call_id=id_, name=name, arguments=arguments)
                for id_, name, arguments in numbered(told, script(told), call_id)
            ]
            return maf.ChatResponse(messages=[maf.Message("assistant", calls or [json.dumps(told)])])

    guarded = maf.tool(delete_everything, approval_mode="always_require")
    agent = maf.Agent(Model(), tools=[agent_framework.ask_a_person, guarded, *tools], middleware=middleware)
    return agent_framework.HandoffRunner(
        client, agent, **{"name": "a", "folder": "runs", "terms": TERMS, **settings}
    )


@pytest.fixture(params=[pydantic_runner, openai_runner, microsoft_runner])
def build(request):
    return request.param


def start(runner):
    return asyncio.run(runner.run("Find the hours", run_id="order/17"))


def results_of(runner):
    results = []
    runner.on_result(lambda run: results.append(json.loads(run.output)))
    return results


def answer(box, client, task_id, text="Saturday 9 to 5"):
    box.submit(task_id, text=text)
    for body, headers in box.webhooks() * 2:
        box.client.receive_webhook("sandbox", body, headers)
    sweep(box, client)


def sweep_later(box, client):
    box.advance(timedelta(hours=1))
    sweep(box, client)


def note(told):
    return told["submissions"][0]["untrusted"]["text"]


@pytest.mark.slow
@pytest.mark.parametrize("example", ["pydantic_ai_agent.py", "openai_agent.py", "agent_framework_agent.py"])
def test_one_process_pauses_a_second_judges_and_a_third_resumes(box, client, example):
    def run(step):
        command = [sys.executable, EXAMPLES / example, step]
        return subprocess.run(command, stdout=subprocess.PIPE, text=True, check=True).stdout

    assert len(run("start").split()) == 2
    for listing in box.listings[::-1]:
        answer(box, client, listing.task_id, "Sat 7-4" if "bakery" in listing.description else "Sat 9-5")
    told = json.loads(run("resume"))
    assert {shop: note(told[shop]) for shop in told} == {"bakery": "Sat 7-4", "chemist": "Sat 9-5"}
    assert (len(box.client.tasks()), box.charged_pence) == (2, 1430)


def test_a_rerun_and_a_second_delivery_buy_and_run_nothing(box, client, build):
    turns, deliveries = [], []
    runner = build(client, lambda told: turns.append(told) or ([] if told else [ask("bakery")]))

    @runner.on_result
    async def fails_once(run):
        deliveries.append(run)
        if len(deliveries) == 1:
            raise ConnectionError

    paused = start(runner)
    assert start(runner) == paused
    answer(box, client, *paused.waiting_for)
    sweep_later(box, client)
    sweep_later(box, client)
    assert deliveries == [start(runner)] * 2
    assert (len(turns), len(box.client.tasks()), box.charged_pence) == (2, 1, 715)
    assert "Find the hours" not in next(Path("runs").iterdir()).read_text()


def test_a_resumed_run_pauses_again_and_survives_a_failure_after_posting(box, client, build, monkeypatch):
    runner = build(client, lambda told: [ask("bakery")] if len(told) < 2 else [])
    results = results_of(runner)
    [first] = start(runner).waiting_for
    with monkeypatch.context() as patch:
        patch.setattr(client, "pause", lambda *args: 1 / 0)
        answer(box, client, first, "Saturday 7")
    sweep_later(box, client)
    [second] = {task.id for task in box.client.tasks()} - {first}
    assert results == []
    answer(box, client, second, "Saturday 9")
    assert [[note(told) for told in result] for result in results] == [["Saturday 7", "Saturday 9"]]


def test_a_cap_refuses_one_of_two_calls_and_the_agent_hears_both(box, client, build):
    box.client.finance.set_caps("default", per_task_cap_pence=1000, monthly_cap_pence=1000)
    runner = build(client, lambda told: [] if told else [ask("bakery"), ask("chemist")])
    results = results_of(runner)
    answer(box, client, *start(runner).waiting_for)
    [[bought, refused]] = results
    assert (bought["status"], refused["status"]) == ("accepted", "refused")
    assert "cap" in refused["error"]["code"]


def test_an_agent_that_loops_on_asking_stops_at_the_cap(box, client, build):
    box.client.finance.set_caps("default", per_task_cap_pence=1000, monthly_cap_pence=1000)
    runner = build(client, lambda told: [ask("bakery")])
    results = results_of(runner)
    answer(box, client, *start(runner).waiting_for)
    with pytest.raises(InvalidInput, match="kept asking"):
        start(runner)
    assert (results, len(box.client.tasks()), box.charged_pence) == ([], 1, 715)


def test_another_tools_approval_is_never_granted(box, client, build):
    runner = build(client, lambda told: [] if told else [("delete_everything", {}), ask("bakery")])
    results = results_of(runner)
    answer(box, client, *start(runner).waiting_for)
    [told] = results
    [refusal] = [each for each in told if isinstance(each, str)]
    assert "was not run" in refusal or "rejected" in refusal
    assert [note(each) for each in told if each != refusal] == ["Saturday 9 to 5"]


def test_an_ordinary_tool_in_the_same_turn_runs_once(box, client):
    looks = []

    def look() -> str:
        looks.append(1)
        return "42"

    runner = microsoft_runner(client, lambda told: [] if told else [("look", {}), ask("bakery")], [look])
    results = results_of(runner)
    answer(box, client, *start(runner).waiting_for)
    assert (looks, len(results[0]), "42" in results[0]) == ([1], 2, True)


def test_an_id_whose_file_was_deleted_needs_its_own_approval(box, client):
    terms = {"to": "on_call", "deadline_hours": 1, "spend_cap_pence": 0}
    runner = pydantic_runner(client, lambda told: [] if told else [ask("bakery")], terms=terms)
    results = results_of(runner)
    for decide in (lambda review: review.accept(), lambda review: review.reject("Not today")):
        assert start(runner) == start(runner)
        decide(*box.client.reviews())
        sweep(box, client)
        next(Path("runs").iterdir()).unlink()
    assert [told["status"] for [told] in results] == ["accepted", "declined"]


def test_two_starts_at_once_buy_once(box, client):
    shops = iter(["bakery", "baker's shop"])
    runner = pydantic_runner(client, lambda told: [ask(next(shops))])

    async def both():
        return await asyncio.gather(runner.run("Go", run_id="17"), runner.run("Go", run_id="17"))

    first, second = asyncio.run(both())
    assert (first, len(box.listings)) == (second, 1)


# The OpenAI SDK itself refuses a call id that it has seen.
@pytest.mark.parametrize("build", [pydantic_runner, microsoft_runner])
def test_a_call_id_used_again_never_gets_the_earlier_answer(box, client, build):
    runner = build(client, lambda told: [[ask("bakery")], [ask("chemist")], []][len(told)], call_id="c")
    results = results_of(runner)
    answer(box, client, *start(runner).waiting_for, "Saturday 7")
    assert results == []
    answer(box, client, *start(runner).waiting_for, "Saturday 9")
    assert [note(told) for told in results[0]] == ["Saturday 7", "Saturday 9"]


def test_two_requests_with_one_call_id_buy_nothing(box, client, build):
    runner = build(client, lambda told: [ask("bakery"), ask("chemist")], call_id="c")
    with pytest.raises(Exception, match=r"(?i)call.id"):
        start(runner)
    assert box.listings == []


@pytest.mark.parametrize("build", [openai_runner, microsoft_runner])
def test_a_model_cannot_set_its_own_price(box, client, build):
    runner = build(client, lambda told: [] if told else [ask("bakery", payout_pence=4000)])
    [told] = json.loads(start(runner).output)
    assert "payout_pence" in told["error"]["message"]
    assert box.listings == []


def test_a_context_is_supplied_again_and_not_saved(box, client):
    @dataclass
    class Login:
        phrase: str

    @agents.function_tool
    def whoami(context: agents.RunContextWrapper) -> str:
        return context.context.phrase

    runner = openai_runner(
        client,
        lambda told: [[ask("bakery")], [("whoami", {})], []][len(told)],
        tools=[whoami],
        options=lambda run_id: {"context": Login("marmalade")},
    )
    results = results_of(runner)
    [task_id] = start(runner).waiting_for
    assert "marmalade" not in next(Path("runs").iterdir()).read_text()
    answer(box, client, task_id)
    assert results[0][1] == "marmalade"


def test_mistakes_in_setting_up_are_named_and_lose_nothing(box, client):
    def script(told):
        return [] if told else [ask("bakery")]

    with pytest.raises(InvalidInput, match="deadline_hours"):
        pydantic_runner(client, script, terms={"spend_cap_pence": 1500})
    runner = pydantic_runner(client, script)
    with pytest.raises(InvalidInput, match="run's id"):
        asyncio.run(runner.run("Find the hours", run_id="17\n"))
    assert box.listings == []
    results = results_of(runner)
    [task_id] = start(runner).waiting_for
    with pytest.raises(InvalidSettings, match="'default'"):
        start(pydantic_runner(box.client_for("other"), script))
    shutil.move("runs", "elsewhere")
    answer(box, client, task_id)
    assert results == []
    shutil.move("elsewhere", "runs")
    sweep_later(box, client)
    assert len(results) == 1


def test_the_tripwire_holds_back_a_loop_and_asks_a_colleague(box, client):
    searches = []

    def search(query: str) -> str:
        searches.append(query)
        return "nothing"

    runner = pydantic_runner(
        client,
        lambda told: [("search", {"query": "hours"})] if len(told) < 4 else [],
        tools=[search],
        capabilities=[pydantic_ai.TripwireCapability(Budget(40, 600), goal="Confirm hours")],
    )
    results = results_of(runner)
    assert len(start(runner).waiting_for) == 1
    assert (len(searches), box.listings) == (2, [])
    [review] = box.client.reviews()
    review.accept()
    sweep(box, client)
    assert (results[0][2]["status"], len(searches), box.charged_pence) == ("accepted", 3, 0)


def test_a_runner_takes_the_async_client_too(box, client, build):
    asynchronous = AsyncHandoffClient()
    runner = build(asynchronous, lambda told: [] if told else [ask("bakery")])
    results = results_of(runner)
    [task_id] = start(runner).waiting_for
    box.submit(task_id, text="Saturday 9 to 5")
    box.client.sweep()
    asyncio.run(asynchronous.sweep())
    asyncio.run(asynchronous.close())
    assert [[told["status"] for told in result] for result in results] == [["accepted"]]


def test_the_model_rewords_a_blocked_request_and_hears_the_warning(box, client, build, blocks_once):
    runner = build(client, lambda told: [ask("bakery", ask=ASK_WITH_EMAIL)] if len(told) < 2 else [])
    results = results_of(runner)
    answer(box, client, *start(runner).waiting_for)
    [[refused, bought]] = results
    assert refused == blocks_once
    assert (bought["status"], bought["warnings"]) == ("accepted", [EMAIL_WARNING])
