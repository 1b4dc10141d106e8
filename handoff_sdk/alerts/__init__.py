"""Sending a message to people, through Apprise."""

from handoff_sdk.alerts.channels import Broadcast, Channel, channels_of
from handoff_sdk.alerts.chat import inert_in_chat

__all__ = ["Broadcast", "Channel", "channels_of", "inert_in_chat"]
