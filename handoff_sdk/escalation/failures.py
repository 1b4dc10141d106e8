"""Why a step failed. The type chooses where the ladder is entered, and who is asked at the top."""

import json
from typing import Any, ClassVar, Literal, get_args

from handoff_sdk.errors import HandoffError, InvalidInput

Rung = Literal["retry", "replan", "specialist", "person"]
Need = Literal["authority", "judgement", "question", "presence", "independent_check"]


def check_need(need: Need) -> Need:
    if need not in get_args(Need):
        raise InvalidInput(f"{need!r} is not a need. Use one of: {', '.join(get_args(Need))}.")
    return need


class ToolError(HandoffError):
    """A failure that the ladder can climb from. Raise a subclass; `call` names the call that failed."""

    code = "tool_error"
    entry: ClassVar[Rung] = "replan"
    #: What this failure needs of a person, whatever the job needs.
    need: Need | None = None
    retry_after_seconds: float = 0

    def __init__(self, message: str = "", *, call: str | None = None) -> None:
        super().__init__(str(message))
        self.call = call

    def to_dict(self) -> dict[str, Any]:
        return super().to_dict() | {"call": self.call, "retry_after_seconds": self.retry_after_seconds}


class ToolTimeout(ToolError):
    code = "timeout"
    entry = "retry"


class ToolUnavailable(ToolError):
    code = "unavailable"
    entry = "retry"


class RateLimited(ToolError):
    code = "rate_limited"
    entry = "retry"

    def __init__(self, message: str = "", *, call: str | None = None, retry_after_seconds: float = 0) -> None:
        super().__init__(message, call=call)
        self.retry_after_seconds = retry_after_seconds


class MalformedOutput(ToolError):
    code = "malformed_output"
    entry = "retry"


class TargetNotFound(ToolError):
    code = "target_not_found"


class InvalidArguments(ToolError):
    code = "invalid_arguments"


class PermissionDenied(ToolError):
    code = "permission_denied"
    entry = "person"
    need = "authority"


class BudgetSpent(ToolError):
    code = "budget_spent"
    entry = "person"
    need = "authority"


class Looping(ToolError):
    code = "loop"
    entry = "person"


class Ambiguous(ToolError):
    """The request can be read in more than one way. The message is the question to ask."""

    code = "ambiguous"
    entry = "person"
    need = "question"


class NeedsPerson(ToolError):
    """The agent already knows that no further attempt will help."""

    code = "needs_person"
    entry = "person"

    def __init__(self, message: str = "", *, need: Need = "judgement", call: str | None = None) -> None:
        super().__init__(message, call=call)
        self.need = check_need(need)


_BY_TRIPWIRE: dict[str, type[ToolError]] = {
    "repeated_action": Looping,
    "checkpoint_stall": Looping,
    "step_budget": BudgetSpent,
    "time_budget": BudgetSpent,
}
_BY_TYPE: dict[type[Exception], type[ToolError]] = {
    TimeoutError: ToolTimeout,
    ConnectionError: ToolUnavailable,
    json.JSONDecodeError: MalformedOutput,
    FileNotFoundError: TargetNotFound,
    PermissionError: PermissionDenied,
}
# The base classes of httpx and requests, by name so that neither is imported.
_BY_NAME: dict[str, type[ToolError]] = {
    "TimeoutException": ToolTimeout,
    "Timeout": ToolTimeout,
    "NetworkError": ToolUnavailable,
    "ConnectionError": ToolUnavailable,
}
_BY_STATUS: dict[object, type[ToolError]] = {
    **dict.fromkeys((400, 422), InvalidArguments),
    **dict.fromkeys((401, 403), PermissionDenied),
    **dict.fromkeys((404, 410), TargetNotFound),
    **dict.fromkeys((500, 502, 503, 504), ToolUnavailable),
    402: BudgetSpent,
    408: ToolTimeout,
    429: RateLimited,
}


def tripped(reason: str) -> ToolError:
    """The error to raise when a tripwire returns `reason`."""
    if reason not in _BY_TRIPWIRE:
        raise InvalidInput(f"{reason!r} is not a tripwire's reason. Use one of: {', '.join(_BY_TRIPWIRE)}.")
    failure = _BY_TRIPWIRE[reason](f"The tripwire fired: {reason}.")
    failure.code = str(reason)
    return failure


def as_tool_error(error: BaseException) -> ToolError | None:
    """What `error` means to the ladder. None is a bug to fix, not a job to hand to anyone."""
    if isinstance(error, HandoffError):
        return error if isinstance(error, ToolError) else None
    response = getattr(error, "response", None)
    kind = _BY_STATUS.get(getattr(response, "status_code", None))
    for base in type(error).__mro__:
        kind = kind or _BY_TYPE.get(base) or _BY_NAME.get(base.__name__)
    if kind is None:
        return None
    failure = kind(f"{type(error).__name__}: {error}")
    if (wait := str(getattr(response, "headers", {}).get("retry-after", ""))).isdecimal():
        failure.retry_after_seconds = float(wait)
    return failure
