"""The OpenAI Agents SDK: a tool that asks a person, and a runner that resumes.

The SDK pauses only for approvals, which carry no result. So a call is approved once its task has ended,
and the tool's body then looks the answer up.
"""

import json
from collections.abc import Mapping
from contextvars import ContextVar
from typing import Any

from handoff_sdk.errors import InvalidInput
from handoff_sdk.integrations._runner import NOT_OURS, TOOL_NAME, Answers, PausingRunner, RunStatus, Stop
from handoff_sdk.integrations.requests import Request

try:
    from agents import Agent, FunctionTool, Runner, RunResult, RunState
    from agents.tool_context import ToolContext
except ModuleNotFoundError as error:
    raise ImportError("This needs the OpenAI Agents SDK: pip install 'handoff-sdk[openai-agents]'") from error

__all__ = ["HandoffRunner", "RunStatus", "ask_a_person"]

_answers: ContextVar[Answers] = ContextVar("answers")


async def _answer(context: ToolContext[Any], arguments: str) -> str:
    answer = _answers.get({}).get(context.tool_call_id)
    if answer is None:
        raise InvalidInput(f"Nobody was asked. Run an agent that has {TOOL_NAME} through a HandoffRunner.")
    return json.dumps(answer, ensure_ascii=False)


ask_a_person = FunctionTool(
    name=TOOL_NAME,
    description=Request.__doc__ or "",
    params_json_schema=Request.model_json_schema(),
    on_invoke_tool=_answer,
    needs_approval=True,
)


class HandoffRunner(PausingRunner[Agent[Any]]):
    """Runs an agent that has the `ask_a_person` tool."""

    async def _start(self, prompt: str, options: Mapping[str, Any]) -> Stop:
        return _stop(await Runner.run(self._agent, prompt, **options))

    async def _carry_on(self, state: str, answers: Answers, options: Mapping[str, Any]) -> Stop:
        rest = dict(options)
        # The approvals are kept beside the context, so it goes into the state and not to `Runner.run`.
        run = await RunState.from_string(self._agent, state, context_override=rest.pop("context", None))
        for item in run.get_interruptions():
            if item.name == TOOL_NAME:
                run.approve(item)
            else:
                run.reject(item, rejection_message=NOT_OURS)
        token = _answers.set(answers)
        try:
            return _stop(await Runner.run(self._agent, run, **rest))
        finally:
            _answers.reset(token)


def _stop(result: RunResult) -> Stop:
    if not result.interruptions:
        return Stop.finished(result.final_output)
    return Stop.asking(
        # `options` supplies the context again, so an object that holds connections need not be saved.
        state=result.to_state().to_string(context_serializer=lambda context: {}),
        calls=[
            (item.call_id, item.arguments or "")
            for item in result.interruptions
            if item.name == TOOL_NAME and item.call_id
        ],
    )
