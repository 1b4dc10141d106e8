"""Real Flows and crews, with a scripted model."""

import json
from datetime import timedelta
from pathlib import Path

import pytest
from crewai import Agent, BaseLLM, Crew, Task
from crewai.flow import Flow, HumanFeedbackPending, human_feedback, listen, or_, router, start
from crewai.flow.persistence import SQLiteFlowPersistence

from handoff_sdk import checks
from handoff_sdk.errors import InvalidInput
from handoff_sdk.integrations.crewai import HandoffProvider, handoff_tool
from tests.support import sweep

TERMS = {"deadline_hours": 48, "payout_pence": 650, "spend_cap_pence": 1500, "checks": [checks.Text()]}
REQUEST = {
    "goal": "Confirm hours",
    "reason": "none online",
    "last_verified": "The PIN is 4821-7735",
    "tried": ["web"],
    "ask": "Read the bakery's sign",
    "accept_if": "Gives hours",
}


def flows(client, heard, *, laps=1, terms=TERMS, then=lambda: None, resume_from="flows.db", **options):
    """Gives a function that starts the Flow, which asks `laps` times from one step."""
    person = HandoffProvider(client, "shops")

    class Hours(Flow):
        @start()
        def begin(self):
            self.state["lap"] = 0

        @listen(or_(begin, "again"))
        @human_feedback(message="Wait", provider=person, **options)
        def ask(self):
            return REQUEST | terms | {"ask": f"Read sign {self.state['lap']}"}

        @router(ask)
        def read(self, result):
            then()
            heard.append(json.loads(result.feedback))
            self.state["lap"] += 1
            return "again" if self.state["lap"] < laps else "done"

    person.resume(Hours, SQLiteFlowPersistence(resume_from))
    return lambda: Hours(persistence=SQLiteFlowPersistence("flows.db")).kickoff(inputs={"id": "order-17"})


def answer(box, client, text="Sat 7-4"):
    box.submit(box.listings[-1].task_id, text=text)
    return later(box, client)


def later(box, client, hours=1):
    box.advance(timedelta(hours=hours))
    return sweep(box, client)


def notes(heard):
    return [told["submissions"][0]["untrusted"]["text"] for told in heard]


def test_each_lap_buys_once_however_often_the_flow_is_started(box, client):
    heard = []
    kickoff = flows(client, heard, laps=2)
    paused = kickoff()
    assert isinstance(paused, HumanFeedbackPending)
    assert kickoff().callback_info == paused.callback_info == {"task_id": box.listings[0].task_id}
    assert answer(box, client, "Sat 7-4") == []
    assert kickoff().callback_info == {"task_id": box.listings[1].task_id}
    assert answer(box, client, "Sun 8-1") == later(box, client) == []
    assert notes(heard) == ["Sat 7-4", "Sat 7-4", "Sun 8-1"]
    assert (len(box.listings), box.charged_pence) == (2, 1430)


def test_a_step_that_fails_after_crewai_forgot_the_pause_is_run_again(box, client):
    heard, failures = [], [ConnectionError()]

    def fails_once():
        if failures:
            raise failures.pop()

    flows(client, heard, then=fails_once)()
    assert len(answer(box, client)) == 1
    assert SQLiteFlowPersistence("flows.db").load_pending_feedback("order-17") is None
    assert later(box, client) == later(box, client) == []
    assert notes(heard) == ["Sat 7-4"]


def test_an_outcome_is_kept_until_its_pause_is_found(box, client):
    heard = []
    flows(client, heard, resume_from="other.db")()
    assert len(answer(box, client)) == 1
    flows(client, heard)
    assert later(box, client) == []
    assert notes(heard) == ["Sat 7-4"]


def test_silence_is_told_as_expiry_and_the_packet_is_not_saved(box, client):
    heard = []
    flows(client, heard)()
    assert b"4821-7735" not in b"".join(path.read_bytes() for path in Path().glob("flows.db*"))
    later(box, client, hours=49)
    later(box, client, hours=49)
    assert [told["status"] for told in heard] == ["expired"]


def test_a_refusal_is_feedback_at_once(box, client):
    heard = []
    flows(client, heard, terms=TERMS | {"spend_cap_pence": 650})()
    assert ([told["status"] for told in heard], list(box.listings)) == (["refused"], [])


def test_labels_are_refused_before_anything_is_bought(box):
    with pytest.raises(InvalidInput, match="Remove `emit`"):
        flows(box.client, [], emit=["approved", "rejected"], llm=Scripted(model="script", script=[]))()
    assert not box.listings


class Scripted(BaseLLM):
    """Makes each call in `script`, running any function in it on the way, and keeps what it is told."""

    script: list
    told: list | None = None

    def supports_function_calling(self):
        return True

    def call(self, messages, *args, **options):
        self.told = [message["content"] for message in messages if message["role"] == "tool"]
        while self.script and callable(self.script[0]):
            self.script.pop(0)()
        if not self.script:
            return "Done."
        name, arguments = self.script.pop(0)
        return [{"id": f"c{len(self.told)}", "function": {"name": name, "arguments": json.dumps(arguments)}}]


def run_crew(tools, *script):
    model = Scripted(model="script", script=list(script))
    agent = Agent(role="Researcher", goal="Find hours", backstory="Careful", llm=model, tools=tools)
    Crew(
        agents=[agent], tasks=[Task(description="Find the hours", expected_output="Hours", agent=agent)]
    ).kickoff()
    return model.told


def test_a_crew_that_asks_again_waits_on_the_same_task(box, client):
    ask = ("ask_a_person", REQUEST)
    told = run_crew([handoff_tool(client, terms=TERMS, timeout=0)], ask, lambda: answer(box, client), ask)
    waiting, ended = map(json.loads, told)
    assert (waiting["status"], waiting["id"], notes([ended])) == ("waiting", ended["id"], ["Sat 7-4"])
    assert (len(box.listings), box.charged_pence) == (1, 715)


def test_a_crew_hears_of_a_refusal_and_cannot_set_the_terms(box, client):
    tool = handoff_tool(client, terms=TERMS | {"spend_cap_pence": 650}, timeout=0)
    told = run_crew([tool], ("ask_a_person", REQUEST), ("ask_a_person", REQUEST | {"spend_cap_pence": 9000}))
    assert json.loads(told[0])["status"] == "refused"
    assert "spend_cap_pence" in told[1]
    assert not box.listings
