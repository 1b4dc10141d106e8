"""Webhook signing schemes. They need no store, settings or network, so they can be used alone."""

from handoff_sdk.signatures.delivery import MAX_BODY_BYTES
from handoff_sdk.signatures.getterdone import GetterDoneWebhooks
from handoff_sdk.signatures.prolific import ProlificWebhooks
from handoff_sdk.signatures.rentahuman import RentAHumanWebhooks
from handoff_sdk.signatures.standard import StandardWebhooks

__all__ = [
    "MAX_BODY_BYTES",
    "GetterDoneWebhooks",
    "ProlificWebhooks",
    "RentAHumanWebhooks",
    "StandardWebhooks",
]
