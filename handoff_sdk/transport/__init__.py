"""HTTP for adapters: bounded retries, bounded sizes, and errors that say whether a request took effect."""

from handoff_sdk.transport.client import Transport
from handoff_sdk.transport.reply import Reply

__all__ = ["Reply", "Transport"]
