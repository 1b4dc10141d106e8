import asyncio
import json
import subprocess
import sys
import warnings
from datetime import timedelta
from pathlib import Path
from runpy import run_path

import pytest

from handoff_sdk.errors import WrongState

# The framework imports a module that OpenTelemetry has deprecated.
with warnings.catch_warnings(action="ignore", category=DeprecationWarning):
    from agent_framework import Agent, ChatResponse, Content, Message

    from handoff_sdk.integrations.agent_framework import Handoffs

SCRIPT = Path(__file__).parents[2] / "docs/examples/agents/agent_framework_agent.py"
example = run_path(str(SCRIPT))
Model, ask_about = example["ScriptedModel"], example["ask_about"]


def answer_all(box):
    for listing in box.listings:
        box.submit(listing.task_id, text="bakery: 7" if "bakery" in listing.description else "chemist: 9")
    for delivery in box.webhooks() * 2:
        box.client.receive_webhook("sandbox", *delivery)
    box.client.sweep()


def handoffs_for(box, folder, model, on_result=lambda *_: None, tools=(), **terms):
    agent = Agent(model, name="shops", tools=list(tools))
    return Handoffs(box.client, agent, terms=example["TERMS"] | terms, folder=folder, on_result=on_result)


def start(handoffs):
    return asyncio.run(handoffs.run("When?", run_id="r"))


def test_it_pauses_is_judged_and_resumes_in_three_processes(handoff_sandbox):
    def script(*args):
        return subprocess.check_output([sys.executable, SCRIPT, *args], text=True, timeout=90)

    assert script() == ""
    answer_all(handoff_sandbox)
    told = json.loads(script("resume"))
    notes = {call: outcome["submissions"][0]["untrusted"]["text"] for call, outcome in told.items()}
    assert notes == {"bakery": "bakery: 7", "chemist": "chemist: 9"}
    assert (len(handoff_sandbox.listings), handoff_sandbox.charged_pence) == (2, 1100)


def test_a_rerun_and_a_second_delivery_buy_nothing(handoff_sandbox, tmp_path):
    box, results = handoff_sandbox, []

    def fail_once(run_id, response):
        results.append(response.text)
        if len(results) == 1:
            raise OSError

    handoffs = handoffs_for(box, tmp_path / "runs", Model(), fail_once)
    assert start(handoffs) is start(handoffs) is None
    answer_all(box)
    box.advance(timedelta(hours=1))
    box.client.sweep()
    assert results == [start(handoffs).text] * 2
    assert (len(box.listings), box.charged_pence) == (2, 1100)
    handoffs.forget("r")
    assert not list((tmp_path / "runs").iterdir())


def test_an_ordinary_tool_in_the_same_turn_runs_once(handoff_sandbox, tmp_path):
    looks, results = [], []

    def look() -> str:
        looks.append(1)
        return "42"

    class Mixed(Model):
        def first_calls(self):
            return [Content.from_function_call(call_id="l", name="look", arguments="{}"), ask_about("bakery")]

    start(handoffs_for(handoff_sandbox, tmp_path / "runs", Mixed(), lambda _, r: results.append(r), [look]))
    answer_all(handoff_sandbox)
    told = json.loads(results[0].text)
    assert (looks, told["l"], told["bakery"]["status"]) == ([1], 42, "accepted")


def test_a_refusal_reaches_the_agent(handoff_sandbox, tmp_path):
    told = json.loads(start(handoffs_for(handoff_sandbox, tmp_path, Model(), spend_cap_pence=549)).text)
    assert told["bakery"]["status"] == "refused"
    assert {549, 550} <= set(told["bakery"]["error"].values())
    assert handoff_sandbox.listings == []


def test_an_agent_that_ignores_refusals_is_stopped(handoff_sandbox, tmp_path):
    class Stubborn(Model):
        async def _inner_get_response(self, **options):
            return ChatResponse(messages=[Message("assistant", [ask_about("bakery")])])

    with pytest.raises(WrongState, match="refused 5 times"):
        start(handoffs_for(handoff_sandbox, tmp_path, Stubborn(), spend_cap_pence=1))
