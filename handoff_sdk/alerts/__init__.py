"""Sending a message to people, through Apprise."""

from handoff_sdk.alerts.channels import Broadcast, Channel, channels_of
from handoff_sdk.alerts.chat import escape_for_chat

__all__ = ["Broadcast", "Channel", "channels_of", "escape_for_chat"]
