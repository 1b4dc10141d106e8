"""Why a run stopped, and whether a person could help."""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from enum import Enum
from typing import Literal

from handoff_sdk.errors import InvalidInput
from handoff_sdk.escalation.limits import require_count
from handoff_sdk.escalation.tripwire import Reason

StopKind = Literal[
    "stuck", "harness_limit", "refused", "malformed", "failed", "continuing", "finished", "unknown"
]

_ADVICE: dict[StopKind, str] = {
    "stuck": "The agent is stuck. Try cheaper remedies, then hand off.",
    "harness_limit": "A limit of the harness stopped the run. That is a bug to fix, not a job to pay for: "
    "raise the limit, shorten the context, or set a tripwire that fires first.",
    "refused": "The model or its filter refused. Do not pay a stranger to get round that.",
    "malformed": "The model's output could not be used. Retry.",
    "failed": "The provider or the framework failed, or the run was cancelled. A stranger cannot mend that: "
    "read the error, and retry only if its cause will pass.",
    "continuing": "The run has not ended. Carry on with it.",
    "finished": "The model finished. Check its answer.",
    "unknown": "This stop reason is not recognised. Find its cause before paying for help.",
}
_NAMES: dict[StopKind, str] = {
    "stuck": " ".join(Reason),
    "harness_limit": """length max_tokens max_output_tokens model_length context_length_exceeded
        model_context_window_exceeded recursion_limit max_turns error_max_turns max_iterations
        GraphRecursionError RecursionError ModelCallLimitExceededError ToolCallLimitExceededError
        ContextOverflowError UsageLimitExceeded IncompleteToolCall MaxTurnsExceeded
        WorkflowConvergenceException LengthFinishReasonError ContextWindowExceededError
        OutputTokenLimitExceeded ModelContextWindowExceededError ConcurrencyLimitExceeded RunTimedOut
        ToolRetriesExceeded OutputRetriesExceeded ModelSchemaTooComplexError NodeTimeoutError ToolTimeoutError
        max_messages reasoning_deadline_exceeded too_many_tool_calls budget_reached""",
    "refused": """content_filter content_filtered refusal safety recitation blocklist prohibited_content
        spii image_safety guardrail_intervened ContentFilterError ContentFilterFinishReasonError
        ModelRefusalError InputGuardrailTripwireTriggered OutputGuardrailTripwireTriggered
        ToolInputGuardrailTripwireTriggered ToolOutputGuardrailTripwireTriggered AgentContentFilterException
        ChatClientContentFilterException IntegrationContentFilterException PIIDetectionError language
        image_prohibited_content image_recitation escalation pup_limited_disabled model_armor jailbreak""",
    "malformed": """malformed_function_call malformed_tool_use malformed_model_output
        ModelBehaviorError UnexpectedModelBehavior OutputParserException ModelEmptyResponseError
        ModelInvalidResponseError StructuredOutputError malformed_response unexpected_tool_call no_image
        schema_enforcement_failed""",
    # The frameworks' base classes are here, so an error that is named under no other kind is a failure.
    "failed": """error failed cancelled server_timeout retries_exhausted missing_thought_signature
        AgentRunError AgentsException AgentFrameworkException LangChainException FallbackExceptionGroup
        UserError ModelRateLimitError ModelQuotaExceededError NodeCancelledError""",
    "continuing": """tool_calls tool_call tool_use function_call pause_turn compaction continuation steered
        in_progress queued requires_action GraphInterrupt GraphBubbleUp CallDeferred ApprovalRequired
        UserInputRequiredException""",
    "finished": "stop end_turn stop_sequence complete completed",
}
_KINDS = {name.lower(): kind for kind, names in _NAMES.items() for name in names.split()}


@dataclass(frozen=True)
class Stop:
    kind: StopKind

    @property
    def advice(self) -> str:
        return _ADVICE[self.kind]

    @property
    def worth_a_handoff(self) -> bool:
        return self.kind == "stuck"


def classify_stop(stop: object) -> Stop:
    """From a provider's stop or finish reason, a framework's exception, or a tripwire's reason."""
    if isinstance(stop, BaseException):
        # By name, so that no framework is imported.
        names = [getattr(stop, "code", None), *(each.__name__ for each in type(stop).__mro__)]
    else:
        names = [stop.value, stop.name] if isinstance(stop, Enum) else [stop]
    kinds = (_KINDS.get(name.strip().lower()) for name in names if isinstance(name, str))
    return Stop(next(filter(None, kinds), "unknown"))


def suggest_max_steps(successful_runs: Iterable[int]) -> int:
    """Half as much again as the 95th percentile of the steps that successful runs took."""
    steps = list(successful_runs)
    if not steps:
        raise InvalidInput("Give the step count of at least one successful run.")
    for count in steps:
        require_count("Each run's step count", count, least=0)
    usual = sorted(steps)[math.ceil(len(steps) * 95 / 100) - 1]
    return max(1, math.ceil(usual * 1.5))
