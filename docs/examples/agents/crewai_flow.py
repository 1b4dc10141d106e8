"""A Flow that asks about a shop and pauses. Run with `start`, and later with `resume`."""

import json
import os
import sys

# CrewAI reads these as it is imported.
os.environ["CREWAI_DISABLE_TELEMETRY"] = "true"
os.environ["CREWAI_DISABLE_VERSION_CHECK"] = "true"
os.environ["CREWAI_TRACING_ENABLED"] = "false"

from crewai.flow import Flow, human_feedback, listen, router, start
from crewai.flow.persistence import SQLiteFlowPersistence

from handoff_sdk import HandoffClient, checks
from handoff_sdk.integrations.crewai import HandoffProvider

TERMS = {"deadline_hours": 48, "spend_cap_pence": 1500, "payout_pence": 650, "checks": [checks.Text()]}


def app(client):
    """Name this as `app` in handoff.toml, and any sweeper carries paused Flows on."""
    person = HandoffProvider(client, "shops")

    class Hours(Flow):
        @start()
        @human_feedback(message="Waiting for a person", provider=person)
        def ask(self):
            return {
                "goal": "Confirm the hours of the bakery",
                "reason": "They are not online",
                "last_verified": "It was open last year",
                "tried": ["Its website"],
                "ask": "Read the sign on the door of the bakery",
                "accept_if": "The note gives the hours",
                **TERMS,
            }

        @router(ask)
        def read(self, result):
            self.state["outcome"] = json.loads(result.feedback)
            return "answered" if self.state["outcome"]["status"] == "accepted" else "unanswered"

        @listen("answered")
        def report(self):
            print("Hours:", self.state["outcome"]["submissions"][-1]["untrusted"]["text"])

        @listen("unanswered")
        def give_up(self):
            print("No answer:", self.state["outcome"]["status"])

    saved = SQLiteFlowPersistence("flows.db")
    person.resume(Hours, saved)
    return Hours(persistence=saved, suppress_flow_events=True)


if __name__ == "__main__":
    with HandoffClient() as client:
        flow = app(client)
        if sys.argv[1] == "start":
            flow.kickoff(inputs={"id": "order-17"})
        else:
            client.sweep()
