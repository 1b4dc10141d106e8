"""Knowing when to hand off, and to whom."""

from handoff_sdk.escalation.tripwire import Budget, Reason, Tripwire

__all__ = ["Budget", "Reason", "Tripwire"]
