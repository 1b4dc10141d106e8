"""A Pydantic AI agent asks people about two shops. Run with `start`, and later with `resume`.

The model is scripted, so nothing leaves this machine.
"""

import asyncio
import json
import sys

from pydantic_ai import Agent, DeferredToolRequests, ModelResponse, TextPart, ToolCallPart, ToolReturnPart
from pydantic_ai.models.function import FunctionModel

from handoff_sdk import HandoffClient, checks
from handoff_sdk.integrations.pydantic_ai import HandoffRunner, ask_a_person


def request(shop):
    return {
        "goal": "Confirm a shop's opening hours",
        "reason": "its website lists no hours",
        "last_verified": "directory entry parsed",
        "tried": ["its website"],
        "ask": f"Write down the opening hours shown at the {shop} on Quay Street, Whitby",
        "accept_if": "The note gives the opening hours",
    }


def scripted(messages, info):
    told = {
        part.tool_call_id: part.content for part in messages[-1].parts if isinstance(part, ToolReturnPart)
    }
    if told:
        return ModelResponse([TextPart(json.dumps(told))])
    return ModelResponse(
        [ToolCallPart("ask_a_person", request(shop), shop) for shop in ("bakery", "chemist")]
    )


agent = Agent(FunctionModel(scripted), tools=[ask_a_person], output_type=[str, DeferredToolRequests])


def runner_for(client):
    return HandoffRunner(
        client,
        agent,
        name="opening-hours",
        folder="runs",
        terms={
            "deadline_hours": 48,
            "payout_pence": 650,
            "spend_cap_pence": 1500,
            "checks": [checks.Fields(fields={"hours": "opening_hours"})],
        },
    )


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
