"""A team that asks about a shop and pauses. Run with `start`, and later with `resume`."""

import asyncio
import json
import sys

from autogen_agentchat.agents import AssistantAgent
from autogen_agentchat.conditions import FunctionCallTermination, TextMessageTermination
from autogen_agentchat.teams import RoundRobinGroupChat
from autogen_core import FunctionCall
from autogen_core.models import CreateResult, RequestUsage
from autogen_ext.models.replay import ReplayChatCompletionClient

from handoff_sdk import HandoffClient, checks
from handoff_sdk.errors import InvalidInput, MarketplaceRefused, SpendRefused
from handoff_sdk.integrations.requests import Request, outcome_for_model, refusal_for_model
from handoff_sdk.integrations.saved_runs import SavedRuns

TERMS = {"deadline_hours": 48, "spend_cap_pence": 1500, "payout_pence": 650, "checks": [checks.Text()]}
REQUEST = {
    "goal": "Confirm the hours of the bakery",
    "reason": "They are not online",
    "last_verified": "It was open last year",
    "tried": ["Its website"],
    "ask": "Read the sign on the door of the bakery",
    "accept_if": "The note gives the hours",
}


class ScriptedModel(ReplayChatCompletionClient):
    """Stands in for your model client: it asks once, then repeats what it was told."""

    def __init__(self):
        able = {"function_calling": True, "vision": False, "json_output": False, "structured_output": False}
        super().__init__([], model_info={**able, "family": "unknown"})

    async def create(self, messages, **options):
        call = FunctionCall("call-1", json.dumps({"request": REQUEST}), "ask_a_person")
        reply = messages[-1].content if messages[-1].content.startswith("[") else [call]
        return CreateResult(finish_reason="stop", content=reply, usage=RequestUsage(0, 0), cached=False)


async def take_turn(run_id, said, saved):
    """Run until the team asks or finishes, and save it. Nothing is bought until it has been saved."""
    requests = []

    def ask_a_person(request: Request) -> str:
        """Ask a person to do something that you cannot. It can cost money and take days."""
        requests.append(Request.model_validate(request).model_dump())
        return "The outcome will be in the next message."

    agent = AssistantAgent("researcher", ScriptedModel(), tools=[ask_a_person])
    stop = FunctionCallTermination("ask_a_person") | TextMessageTermination("researcher")
    team = RoundRobinGroupChat([agent], termination_condition=stop)
    if saved:
        await team.load_state(saved["team"])
    result = await team.run(task=said)
    if not requests:
        print(result.messages[-1].to_text())
    turn = saved["turn"] + 1 if saved else 0
    saved = {"team": await team.save_state(), "requests": requests, "turn": turn}
    SavedRuns("runs").save(run_id, json.dumps(saved, default=str))
    return saved


async def advance(client, run_id, outcomes):
    """Safe to repeat: a saved turn finds its own tasks, and takes only their outcomes."""
    text = SavedRuns("runs").load(run_id)
    if text is None and outcomes:
        raise FileNotFoundError("The paused run is not in this folder.")
    saved = json.loads(text) if text else await take_turn(run_id, "When is the bakery open?", None)
    for _ in range(5):  # A model may ignore refusals.
        if not saved["requests"]:
            return
        calls, told = {}, []
        for number, request in enumerate(saved["requests"]):
            name = f"{run_id}/{saved['turn']}/{number}"
            try:
                calls[name] = (client.find(name) or client.post(request | TERMS, idempotency_key=name)).id
            except (SpendRefused, InvalidInput, MarketplaceRefused) as refusal:
                told.append(refusal_for_model(refusal))
        if not calls.keys() <= outcomes.keys():
            client.pause("shops", run_id, calls)
            return
        told += [outcome_for_model(outcomes[name]) for name in calls]
        saved = await take_turn(run_id, json.dumps(told), saved)
    if saved["requests"]:
        raise RuntimeError("The team kept asking after its requests were refused.")


def app(client):
    """Name this as `app` in handoff.toml, and any sweeper carries paused runs on."""

    @client.on_resume("shops", together=True)
    async def resume(run):
        await advance(client, run.id, run.outcomes)


if __name__ == "__main__":
    with HandoffClient() as client:
        if sys.argv[1] == "start":
            asyncio.run(advance(client, "order-17", {}))
        else:
            app(client)
            client.sweep()
