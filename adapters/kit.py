"""All that the author of an adapter needs, in one place. See docs/guides/adapters.md."""

from handoff_sdk.adapters.fit import require_floor, require_length, require_location, require_slots
from handoff_sdk.adapters.options import Options
from handoff_sdk.core.marketplace import (
    Account,
    Cost,
    Diagnosable,
    Diagnosis,
    Enumerable,
    Event,
    HasInbox,
    HostsAnswers,
    Listing,
    ListingState,
    Marketplace,
    Place,
    RegistersWebhooks,
    RemoteFile,
    Submission,
    SubmissionState,
    Tended,
    Terms,
)
from handoff_sdk.core.money import format_minor, percent_up
from handoff_sdk.errors import (
    DoesNotFit,
    InvalidWebhook,
    MarketplaceRefused,
    MarketplaceUnavailable,
    ReplyLost,
    UnrecognisedReply,
)
from handoff_sdk.signatures import StandardWebhooks
from handoff_sdk.transport import Reply, Transport

__all__ = [
    "Account",
    "Cost",
    "Diagnosable",
    "Diagnosis",
    "DoesNotFit",
    "Enumerable",
    "Event",
    "HasInbox",
    "HostsAnswers",
    "InvalidWebhook",
    "Listing",
    "ListingState",
    "Marketplace",
    "MarketplaceRefused",
    "MarketplaceUnavailable",
    "Options",
    "Place",
    "RegistersWebhooks",
    "RemoteFile",
    "Reply",
    "ReplyLost",
    "StandardWebhooks",
    "Submission",
    "SubmissionState",
    "Tended",
    "Terms",
    "Transport",
    "UnrecognisedReply",
    "format_minor",
    "percent_up",
    "require_floor",
    "require_length",
    "require_location",
    "require_slots",
]
