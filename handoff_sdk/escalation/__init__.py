"""Knowing when to hand off, and to whom."""

from handoff_sdk.errors import AgentSuspended
from handoff_sdk.escalation.monitor import Anomaly, ErrorRateMonitor
from handoff_sdk.escalation.stops import Stop, classify_stop, suggest_max_steps
from handoff_sdk.escalation.tripwire import Budget, Reason, Tripwire

__all__ = [
    "AgentSuspended",
    "Anomaly",
    "Budget",
    "ErrorRateMonitor",
    "Reason",
    "Stop",
    "Tripwire",
    "classify_stop",
    "suggest_max_steps",
]
