"""Microsoft Agent Framework: an agent that asks a person, pauses, and is resumed by a sweep."""

import asyncio
import inspect
import json
from collections.abc import Callable, Mapping
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

try:
    from agent_framework import Agent, AgentResponse, AgentSession, Content, FunctionTool, Message
except ImportError as error:
    raise ImportError("This needs an extra: pip install 'handoff-sdk[agent-framework]'") from error

from pydantic import ValidationError

from handoff_sdk.client.sync import HandoffClient
from handoff_sdk.core.records import PausedRun, Task
from handoff_sdk.errors import InvalidPacket, NotFound, WrongState
from handoff_sdk.integrations.requests import Request, outcome_for_model, post_once
from handoff_sdk.integrations.saved_runs import SavedRuns

__all__ = ["Handoffs"]

_TOOL = "ask_a_person"
_MAX_REFUSED_TURNS = 5


class Handoffs:
    """Runs `agent` with an `ask_a_person` tool, and has `client`'s sweeps resume it.

    `terms` are the packet's fields that the model may not set, such as the deadline, cap and checks.
    Sessions wait in `folder`. `on_result(run_id, response)`, sync or async, gets each run's last response.
    """

    def __init__(
        self,
        client: HandoffClient,
        agent: Agent[Any],
        *,
        terms: Mapping[str, Any],
        folder: str | Path,
        on_result: Callable[[str, AgentResponse[Any]], object],
    ) -> None:
        if not agent.name:
            raise ValueError("Give the agent a name, by which another process will find its runs.")
        self._client, self._agent, self._terms, self._on_result = client, agent, terms, on_result
        self._resumer = f"agent-framework:{agent.name}"
        self._saved = SavedRuns(folder)
        # With no function, a call ends the run and is left for us to answer.
        self._tool = FunctionTool(name=_TOOL, description=Request.__doc__ or "", input_model=Request)
        client.on_resume(self._resumer, together=True)(self._resume)

    async def run(self, prompt: str, *, run_id: str) -> AgentResponse[Any] | None:
        """The last response, or None while the run waits. Repeating a `run_id` carries that run on."""
        state = self._load(run_id) or await self._turn(run_id, prompt, self._agent.create_session(), 0)
        return await self._carry_on(run_id, state)

    def forget(self, run_id: str) -> None:
        """Delete a finished run's transcript."""
        self._saved.delete(f"{self._resumer}:{run_id}")

    async def _resume(self, run: PausedRun) -> None:
        state = self._load(run.id)
        if state is None:
            raise NotFound(f"A paused run is not in {self._saved.folder}. Every sweeper needs that folder.")
        await self._carry_on(run.id, state)

    async def _carry_on(self, run_id: str, state: dict[str, Any]) -> AgentResponse[Any] | None:
        """Everything follows from the last saved turn, so a repeat or a crash buys nothing twice."""
        refused_turns = 0
        while state["calls"]:
            answers = await asyncio.to_thread(self._answers, run_id, state)
            if answers is None:
                return None
            refused = all(answer["status"] == "refused" for answer in answers.values())
            refused_turns = refused_turns + 1 if refused else 0
            if refused_turns > _MAX_REFUSED_TURNS:
                raise WrongState(f"The agent was refused {_MAX_REFUSED_TURNS} times, and still asks.")
            results = [
                Content.from_function_result(call_id=call_id, result=json.dumps(answer))
                for call_id, answer in answers.items()
            ]
            session = AgentSession.from_dict(state["session"])
            state = await self._turn(run_id, Message("tool", results), session, state["turn"] + 1)
        response: AgentResponse[Any] = AgentResponse.from_dict(state["response"])
        if not state.get("reported"):
            if inspect.isawaitable(reporting := self._on_result(run_id, response)):
                await reporting
            self._save(run_id, {**state, "reported": True})
        return response

    async def _turn(
        self, run_id: str, message: str | Message, session: AgentSession, turn: int
    ) -> dict[str, Any]:
        response = await self._agent.run(message, session=session, tools=[self._tool])
        requests = response.user_input_requests
        if any(request.type != "function_call" or request.name != _TOOL for request in requests):
            raise WrongState(f"The agent paused for something other than `{_TOOL}`, which is not supported.")
        state = {
            "turn": turn,
            "calls": {request.call_id: request.parse_arguments() for request in requests},
            "session": session.to_dict(),
            "response": response.to_dict(),
        }
        self._save(run_id, state)
        return state

    def _answers(self, run_id: str, state: dict[str, Any]) -> dict[str, Any] | None:
        """An answer for every call of the turn; or None, once the run is recorded as waiting."""
        answers, waiting = {}, {}
        for call_id, arguments in state["calls"].items():
            # Some models number their calls afresh in each turn.
            call = f"{state['turn']}:{call_id}"
            key = f"{self._resumer}:{run_id}:{call}"
            task = post_once(self._client, key, partial(self._packet, arguments))
            if not isinstance(task, Task):
                answers[call_id] = task
            elif task.outcome is None:
                waiting[call] = task.id
            else:
                answers[call_id] = outcome_for_model(task.outcome)
        if not waiting:
            return answers
        self._client.pause(self._resumer, run_id, waiting)
        return None

    def _packet(self, arguments: object) -> dict[str, Any]:
        with suppress(ValidationError):
            return Request.model_validate(arguments).packet(self._terms)
        raise InvalidPacket(f"Give exactly {', '.join(Request.model_fields)}: `tried` a list, the rest text.")

    def _load(self, run_id: str) -> dict[str, Any] | None:
        text = self._saved.load(f"{self._resumer}:{run_id}")
        return None if text is None else dict(json.loads(text))

    def _save(self, run_id: str, state: dict[str, Any]) -> None:
        self._saved.save(f"{self._resumer}:{run_id}", json.dumps(state))
