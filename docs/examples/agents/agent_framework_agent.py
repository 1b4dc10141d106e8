"""An agent that asks about two shops and pauses. Run it again, once the work is in, with `resume`."""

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
from handoff_sdk.integrations.agent_framework import Handoffs

TERMS = {"deadline_hours": 48, "spend_cap_pence": 1500, "payout_pence": 500, "checks": [checks.Text()]}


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

    def first_calls(self):
        return [ask_about("bakery"), ask_about("chemist")]

    async def _inner_get_response(self, *, messages, **options):
        contents = [content for message in messages for content in message.contents]
        told = {each.call_id: json.loads(each.result) for each in contents if each.type == "function_result"}
        reply = [json.dumps(told)] if told else self.first_calls()
        return ChatResponse(messages=[Message("assistant", reply)])


def app(client):
    """Name this as `app` in the settings, and any `handoff sweep` or `handoff serve` resumes the runs."""
    return Handoffs(
        client,
        Agent(ScriptedModel(), name="shops"),
        terms=TERMS,
        folder=client.settings.home / "runs",
        on_result=lambda run_id, response: print(response.text),
    )


if __name__ == "__main__":
    with HandoffClient() as client:
        handoffs = app(client)
        if sys.argv[1:] == ["resume"]:
            client.sweep()
        else:
            asyncio.run(handoffs.run("When are the shops open?", run_id="high-street"))
