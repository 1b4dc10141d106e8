"""An MCP server with which a model spends one key's budget, and can do nothing else."""

import json
import sys
from collections.abc import Callable, Mapping
from contextlib import redirect_stdout
from dataclasses import dataclass
from importlib.metadata import version
from typing import Any

try:
    from mcp import types
    from mcp.server.lowlevel import Server
    from mcp.server.stdio import stdio_server
except ImportError as error:
    raise ImportError("The MCP server needs an extra: pip install 'handoff-sdk[mcp]'") from error

from handoff_sdk import checks
from handoff_sdk._strict import mention, suggest
from handoff_sdk.client.sync import HandoffClient
from handoff_sdk.core.packet import Handoff
from handoff_sdk.core.records import Task
from handoff_sdk.core.threads import to_thread
from handoff_sdk.core.tracebacks import log_unexpected
from handoff_sdk.errors import (
    HandoffError,
    InvalidInput,
    MarketplaceRefused,
    NotFound,
    SpendRefused,
)
from handoff_sdk.integrations.requests import Request, outcome_for_model, refusal_for_model
from handoff_sdk.service.agent import AgentService

__all__ = ["build_server", "serve_stdio"]

Json = dict[str, Any]

# Only these reach a packet, so a field that packets gain later is closed to models until it is listed.
_PACKET_FIELDS = {
    **{name: field.description for name, field in Request.model_fields.items()},
    "deadline_hours": "How many hours the person has.",
    "spend_cap_pence": "The most this may cost, fees included. It is no bid, and cannot raise the budget.",
    "payout_pence": "What each person is paid, before fees.",
    "slots": "How many people should each do it.",
    "title": "A short heading. Strangers may read it.",
    "location": 'Where the work is done, or "remote". `country` is a code such as GB. Strangers may read it.',
    "estimated_minutes": "How long the work takes.",
    "checks": "`accept_if` as code. Work that passes them all is paid; with none, a person reviews it.",
    "to": "`marketplace` pays a stranger. The others are free and in-house: `on_call` for authority, "
    "`reviewer` for judgement, `requester` for a question.",
    "context": "The full story, for in-house readers. Never published.",
    "private": "Exact strings to remove wherever they appear.",
}
_TASK_ID = {
    "properties": {"task_id": {"type": "string", "description": "The `id` that `post` returned."}},
    "required": ["task_id"],
}
_IDEMPOTENCY_KEY = {
    "type": "string",
    "description": "Your name for this purchase. Use a new one only to buy the same work again.",
}


@dataclass(frozen=True)
class _Tool:
    """`run`'s name and docstring are what the model reads."""

    run: Callable[[AgentService, Json], Json]
    schema: Mapping[str, Any]
    read_only: bool = False

    def describe(self) -> types.Tool:
        return types.Tool(
            name=self.run.__name__,
            description=self.run.__doc__,
            input_schema={"type": "object", "additionalProperties": False, **self.schema},
            annotations=types.ToolAnnotations(read_only_hint=self.read_only, idempotent_hint=True),
        )

    def call(self, agent: AgentService, arguments: Json) -> Json:
        known = self.schema["properties"]
        if "public" in arguments:
            raise InvalidInput("A model may not declare text `public`. Leave it out.", code="not_allowed")
        for name in arguments:
            if name not in known:
                advice = suggest(name, known) if known else "it takes none"
                raise InvalidInput(f"{mention(name)}: is not an argument of this tool; {advice}")
        return self.run(agent, dict(arguments))


def preview(agent: AgentService, arguments: Json) -> Json:
    """See what strangers would read and what it would cost. Nothing is spent or published."""
    return agent.preview(Handoff.coerce(arguments)).model_dump(mode="json")


def post(agent: AgentService, arguments: Json) -> Json:
    """Ask a person. It can cost money and take days: keep the `id` for `status`. A repeat buys nothing."""
    idempotency_key = arguments.pop("idempotency_key", None)
    if not isinstance(idempotency_key, str | None):
        raise InvalidInput("idempotency_key: must be text")
    return _told(agent.post(Handoff.coerce(arguments), idempotency_key=idempotency_key))


def status(agent: AgentService, arguments: Json) -> Json:
    """Where a task stands. `outcome` is null until it ends. People take hours, so do not ask in a loop."""
    return _told(agent.refresh(_task_id(arguments)))


def cancel(agent: AgentService, arguments: Json) -> Json:
    """Take no more work for a task. Work already sent is still judged, and paid if it is good."""
    return _told(agent.cancel(_task_id(arguments)))


def remaining_budget(agent: AgentService, arguments: Json) -> Json:
    """Your caps, and what is held, paid and left this month, in pence. Only a person can change them."""
    return agent.spend().model_dump(mode="json")


def build_server(client: HandoffClient) -> Server[Any]:
    """The tools, bound to the client's key. Whoever runs the server also sweeps."""
    agent = client._service.confined()
    packet = _packet_schema()
    purchase = {**packet, "properties": {**packet["properties"], "idempotency_key": _IDEMPOTENCY_KEY}}
    tools = {
        tool.run.__name__: tool
        for tool in (
            _Tool(preview, packet, read_only=True),
            _Tool(post, purchase),
            _Tool(status, _TASK_ID, read_only=True),
            _Tool(cancel, _TASK_ID),
            _Tool(remaining_budget, {"properties": {}}, read_only=True),
        )
    }

    async def list_tools(context: object, params: object) -> types.ListToolsResult:
        return types.ListToolsResult(tools=[tool.describe() for tool in tools.values()])

    async def call_tool(context: object, params: types.CallToolRequestParams) -> types.CallToolResult:
        try:
            if params.name not in tools:
                raise NotFound(f"There is no such tool. Use one of: {', '.join(tools)}.")
            return _result(await to_thread(tools[params.name].call, agent, params.arguments or {}))
        except (InvalidInput, MarketplaceRefused, SpendRefused) as refusal:
            return _result(refusal_for_model(refusal), is_error=True)
        except Exception as error:
            return _result(_failure(error), is_error=True)

    # Not MCPServer, which drops unknown arguments, turns `true` into 1 and quotes the values that it rejects.
    return Server("handoff", version=version("handoff-sdk"), on_list_tools=list_tools, on_call_tool=call_tool)


async def serve_stdio(client: HandoffClient) -> None:
    """Serve on standard input and output, sweeping meanwhile, until the input closes."""
    server = build_server(client)
    async with stdio_server() as (incoming, outgoing):
        # Sweeps run the user's handlers, and a `print` in one must not reach the wire.
        with redirect_stdout(sys.stderr), client.sweeping():
            await server.run(incoming, outgoing, server.create_initialization_options())


def _packet_schema() -> Json:
    schema = Handoff.model_json_schema()
    fields = {
        name: {**schema["properties"][name], "description": description}
        for name, description in _PACKET_FIELDS.items()
    }
    fields["checks"]["items"] = {"type": "object", "required": ["type"], "description": _describe_checks()}
    definitions = {"Location": schema["$defs"]["Location"]}
    return {"properties": fields, "required": schema["required"], "$defs": definitions}


def _describe_checks() -> str:
    lines = ['For example {"type": "text", "min_chars": 20}. Each type, with its other fields:']
    for kind in checks.Check.__subclasses__():
        fields = dict(kind.model_fields)
        summary = (kind.__doc__ or "").partition("\n")[0]
        lines.append(f"{fields.pop('type').default}({', '.join(fields)}): {summary}")
    return "\n".join(lines)


def _task_id(arguments: Json) -> str:
    task_id = arguments.get("task_id")
    if not isinstance(task_id, str):
        raise InvalidInput("task_id: is required, as text")
    return task_id


def _told(task: Task) -> Json:
    outcome = task.outcome and outcome_for_model(task.outcome)
    return {**task.model_dump(mode="json", exclude={"outcome"}), "outcome": outcome}


def _failure(error: Exception) -> Json:
    """Not a refusal: the call may have taken effect."""
    if not isinstance(error, HandoffError):
        log_unexpected("An MCP call failed", error)
        # Its words may quote the arguments, so only its kind is told.
        error = HandoffError(f"Unexpected {type(error).__name__}. It is safe to repeat.", code="unexpected")
    return {**refusal_for_model(error), "status": "failed"}


def _result(told: Json, *, is_error: bool = False) -> types.CallToolResult:
    text = types.TextContent(type="text", text=json.dumps(told, ensure_ascii=False))
    return types.CallToolResult(content=[text], structured_content=told, is_error=is_error)
