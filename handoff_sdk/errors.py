"""Every error the SDK raises, grouped by what a caller would catch.

HandoffError
├── InvalidInput            fix the input; nothing was held or sent
│   ├── InvalidPacket
│   ├── InvalidSettings
│   ├── DoesNotFit          the marketplace cannot take this packet
│   ├── IdempotencyConflict
│   ├── LeakBlocked
│   └── NotFound
├── SpendRefused            a cap, a rate limit or a freeze said no
│   └── AgentSuspended
├── Forbidden               the caller's role does not allow it
├── WrongState              too late, or already decided
├── WaitTimeout
├── InvalidWebhook
├── StoreError
├── ToolError               in `handoff_sdk.escalation`: your tools raise it, to start the ladder
└── MarketplaceError
    ├── MarketplaceRefused      it answered no, and did nothing
    ├── MarketplaceUnavailable  it did nothing; try later
    ├── ReplyLost               it may or may not have acted
    └── UnrecognisedReply       it answered in a shape we do not know
"""

from typing import Any

__all__ = [
    "AgentSuspended",
    "DoesNotFit",
    "Forbidden",
    "HandoffError",
    "IdempotencyConflict",
    "InvalidInput",
    "InvalidPacket",
    "InvalidSettings",
    "InvalidWebhook",
    "LeakBlocked",
    "MarketplaceError",
    "MarketplaceRefused",
    "MarketplaceUnavailable",
    "NotFound",
    "ReplyLost",
    "SpendRefused",
    "StoreError",
    "UnrecognisedReply",
    "WaitTimeout",
    "WrongState",
]


class HandoffError(Exception):
    """A stable `code` for programs, a `message` for people, and the figures behind it in `details`.

    Details are also attributes: `error.remaining_pence`.
    """

    code = "failed"

    def __init__(self, message: str, *, code: str | None = None, **details: Any) -> None:
        super().__init__(message)
        self.message = message
        self.details = details
        if code is not None:
            self.code = code

    def __getattr__(self, name: str) -> Any:
        try:
            return self.__dict__["details"][name]
        except KeyError:
            raise AttributeError(name) from None

    def to_dict(self) -> dict[str, Any]:
        return {"code": self.code, "message": self.message, **self.details}


class InvalidInput(HandoffError):
    """Something that the caller supplied is wrong. Nothing was held or sent."""

    code = "invalid_input"


class InvalidPacket(InvalidInput):
    """A packet, or one of its checks, is malformed."""

    code = "invalid_packet"


class InvalidSettings(InvalidInput):
    """The settings file or the environment is malformed or incomplete."""

    code = "invalid_settings"


class DoesNotFit(InvalidInput):
    """The packet is well formed, but its marketplace cannot take it."""

    code = "does_not_fit"


class IdempotencyConflict(InvalidInput):
    """The idempotency key was first used with a different packet."""

    code = "idempotency_conflict"


class LeakBlocked(InvalidInput):
    """A credential was still in the finished listing, so it was not posted."""

    code = "leak_blocked"


class NotFound(InvalidInput):
    """Nothing has this id or name."""

    code = "not_found"


class SpendRefused(HandoffError):
    """A spending control refused the task. Nothing was held, and the idempotency key is still unused."""

    code = "spend_refused"


class AgentSuspended(SpendRefused):
    """The agent may do no work until a person resumes it. A script should end with `exit_status`."""

    code = "agent_suspended"
    exit_status = 3


class Forbidden(HandoffError):
    """The caller's role or key does not allow this. Nothing was changed."""

    code = "forbidden"


class WrongState(HandoffError):
    """The task or review is past the point where this can be done."""

    code = "wrong_state"


class WaitTimeout(HandoffError, TimeoutError):
    """The task had not ended when the wait ran out. It carries on."""

    code = "wait_timeout"


class InvalidWebhook(HandoffError):
    """A delivery is forged, stale, oversized or malformed."""

    code = "invalid_webhook"


class StoreError(HandoffError):
    """The store cannot be reached, written or understood."""

    code = "store_unavailable"


class MarketplaceError(HandoffError):
    """A call to a marketplace failed. The subclass says whether it may have taken effect."""

    code = "marketplace_error"


class MarketplaceRefused(MarketplaceError):
    """The marketplace answered no, and did nothing."""

    code = "marketplace_refused"


class MarketplaceUnavailable(MarketplaceError):
    """The marketplace did nothing, and may succeed later: after `details["retry_after_seconds"]`, if set."""

    code = "marketplace_unavailable"


class ReplyLost(MarketplaceError):
    """The request may have taken effect. Unknown is not failed."""

    code = "reply_lost"


class UnrecognisedReply(MarketplaceError):
    """The marketplace answered in a shape that the adapter does not know, so a person must look."""

    code = "unrecognised_reply"
