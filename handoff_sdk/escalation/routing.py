"""Who is asked, and the packet that they get. No I/O."""

import textwrap
from collections.abc import Sequence
from typing import Any, Literal

from handoff_sdk.core.packet import Handoff
from handoff_sdk.core.text import strip_control_chars
from handoff_sdk.escalation.failures import Need, ToolError, check_need

Recipient = Literal["marketplace", "on_call", "reviewer", "requester"]

_RECIPIENTS: dict[Need, Recipient] = {
    "authority": "on_call",
    "judgement": "reviewer",
    "question": "requester",
    "presence": "marketplace",
    "independent_check": "marketplace",
}
_OFFER = frozenset({"checks", "on_fail", "payout_pence", "slots", "location", "workers"})
_MAX_ERROR_CHARS = 4000


def route(need: Need) -> Recipient:
    """Only presence or an independent check is worth a stranger's time."""
    return _RECIPIENTS[check_need(need)]


def excerpt(text: object, limit: int = _MAX_ERROR_CHARS) -> str:
    """Cut between words, because the redactor would not know half of a credential."""
    return textwrap.shorten(
        strip_control_chars(str(text)[: 10 * limit]), limit, placeholder=" …", break_on_hyphens=False
    )


def packet_for(
    template: Handoff, need: Need, failure: ToolError, *, tried: Sequence[str], seconds_used: float
) -> Handoff:
    """`template`, addressed by need and carrying the story of the climb."""
    to = _recipient(template, need, failure)
    given = template.context or {}
    context: dict[str, Any] = dict(given) if isinstance(given, dict) else {"notes": given}
    error = excerpt(failure.message)
    context |= {"error": error or failure.code, "attempts": len(tried), "seconds_used": round(seconds_used)}
    if failure.call is not None:
        context["failing_call"] = excerpt(failure.call)
    fields = dict(template) | {"to": to, "reason": failure.code, "tried": [*template.tried, *tried]}
    if to != "marketplace":
        action = context.setdefault("requested_action", template.ask)
        if failure.need is not None:
            # Sameness rests on this, so leave to make one call never answers for another.
            parts = (action, context.get("failing_call"), error)
            context["requested_action"] = "\n".join(str(part) for part in parts if part)
        fields = {name: value for name, value in fields.items() if name not in _OFFER}
        fields["spend_cap_pence"] = 0
    else:
        fields["assignee"] = None
    return Handoff.coerce(fields | {"context": context})


def _recipient(template: Handoff, need: Need, failure: ToolError) -> Recipient:
    """A stranger is asked only if the failure, the job and the template all allow it."""
    choices = (route(failure.need or need), route(need), template.to)
    return next((to for to in choices if to != "marketplace"), "marketplace")
