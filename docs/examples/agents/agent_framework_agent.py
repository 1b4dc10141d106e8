"""An agent that asks about two shops and pauses. Run with `start`, and later with `resume`."""

import asyncio
import json
import sys

from agent_framework import (
    Agent,
    BaseChatClient,
    ChatResponse,
    Content,
    FunctionInvocationLayer,
    Message,
)

from handoff_sdk import HandoffClient, checks
from handoff_sdk.integrations.agent_framework import HandoffRunner, ask_a_person

TERMS = {"deadline_hours": 48, "spend_cap_pence": 1500, "payout_pence": 650, "checks": [checks.Text()]}


def ask_about(shop):
    request = {
        "goal": f"Confirm the hours of the {shop}",
        "reason": "They are not online",
        "last_verified": "It was open last year",
        "tried": ["Its website"],
        "ask": f"Read the sign on the door of the {shop}",
        "accept_if": "The note gives the hours",
    }
    return Content.from_function_call(call_id=shop, name="ask_a_person", arguments=json.dumps(request))


class ScriptedModel(FunctionInvocationLayer, BaseChatClient):
    """Stands in for your chat client: it asks twice, then repeats what it was told."""

    async def _inner_get_response(self, *, messages, **options):
        contents = [content for message in messages for content in message.contents]
        told = {each.call_id: json.loads(each.result) for each in contents if each.type == "function_result"}
        reply = [json.dumps(told)] if told else [ask_about("bakery"), ask_about("chemist")]
        return ChatResponse(messages=[Message("assistant", reply)])


agent = Agent(ScriptedModel(), tools=[ask_a_person])


def runner_for(client):
    return HandoffRunner(client, agent, name="shops", folder="runs", terms=TERMS)


def app(client):
    """Name this as `app` in handoff.toml, and any sweeper carries paused runs on."""
    runner_for(client).on_result(lambda run: print(run.output))


if __name__ == "__main__":
    with HandoffClient() as client:
        if sys.argv[1] == "start":
            run = asyncio.run(runner_for(client).run("When are the shops open?", run_id="order-17"))
            print(*run.waiting_for)
        else:
            app(client)
            client.sweep()
