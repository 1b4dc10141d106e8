"""An OpenAI agent asks people about two shops. Run with `start`, and later with `resume`.

The model is scripted, so nothing leaves this machine.
"""

import asyncio
import json
import sys

from agents import Agent, set_tracing_disabled
from agents.testing import ModelStep, ScriptedModel, assistant_message, function_call

from handoff_sdk import HandoffClient, checks
from handoff_sdk.integrations.openai_agents import HandoffRunner, ask_a_person

set_tracing_disabled(True)


def request(shop):
    return {
        "goal": "Confirm a shop's opening hours",
        "reason": "its website lists no hours",
        "last_verified": "directory entry parsed",
        "tried": ["its website"],
        "ask": f"Write down the opening hours shown at the {shop} on Quay Street, Whitby",
        "accept_if": "The note gives the opening hours",
    }


def scripted(call):
    told = {item["call_id"]: json.loads(item["output"]) for item in call.input if "output" in item}
    if told:
        return [assistant_message(json.dumps(told))]
    return [function_call("ask_a_person", request(shop), call_id=shop) for shop in ("bakery", "chemist")]


agent = Agent(name="Researcher", model=ScriptedModel([ModelStep.respond(scripted)]), tools=[ask_a_person])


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
