"""An agent that asks about two shops at once. A scripted model stands in for yours, so this runs offline.

Run it to start a thread. With `app = "langgraph_agent:app"` in handoff.toml, `handoff sweep` finishes it.
"""

import json
import sqlite3

from langchain.agents import create_agent
from langchain_core.language_models import BaseChatModel
from langchain_core.messages import AIMessage
from langchain_core.outputs import ChatGeneration, ChatResult
from langgraph.checkpoint.sqlite import SqliteSaver

from handoff_sdk import HandoffClient, checks
from handoff_sdk.escalation import Budget
from handoff_sdk.integrations.langgraph import Handoffs, TripwireMiddleware


def request(shop):
    return {
        "goal": "Keep a directory's opening hours up to date",
        "reason": "The website lists no hours",
        "last_verified": "directory entry parsed",
        "tried": ["its website"],
        "ask": f"Write down the opening hours shown at the {shop} on Quay Street, Whitby",
        "accept_if": "The note gives the opening hours",
    }


class ScriptedModel(BaseChatModel):
    @property
    def _llm_type(self):
        return "scripted"

    def bind_tools(self, tools, **options):
        return self

    def _generate(self, messages, *args, **options):
        told = {each.tool_call_id: json.loads(each.text) for each in messages if each.type == "tool"}
        notes = [f"{shop}: {told[shop]['submissions'][0]['untrusted']['text']}" for shop in told]
        shops = [] if told else ["bakery", "chemist"]
        calls = [{"name": "ask_a_person", "args": request(shop), "id": shop} for shop in shops]
        return ChatResult(generations=[ChatGeneration(message=AIMessage("; ".join(notes), tool_calls=calls))])


def app(client):
    handoffs = Handoffs(client, "opening-hours")
    ask = handoffs.tool(
        deadline_hours=48,
        spend_cap_pence=1500,
        payout_pence=650,
        checks=[checks.Fields(fields={"hours": "opening_hours"})],
    )
    agent = create_agent(
        ScriptedModel(),
        [ask],
        middleware=[TripwireMiddleware(Budget(max_steps=30, max_seconds=600, stall_steps=None))],
        checkpointer=SqliteSaver(sqlite3.connect("threads.sqlite", check_same_thread=False)),
    )
    handoffs.resume(agent, on_result=lambda thread_id, state: print(thread_id, state["messages"][-1].text))
    return agent


if __name__ == "__main__":
    with HandoffClient() as client:
        question = {"messages": [("user", "When do the bakery and the chemist open?")]}
        paused = app(client).invoke(question, {"configurable": {"thread_id": "whitby"}})
        print(*(each.value["handoff_task_id"] for each in paused["__interrupt__"]))
