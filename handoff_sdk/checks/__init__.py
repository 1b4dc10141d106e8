"""`accept_if` in a form that code can run.

A check is only data, so that another process can judge by it days later. To add one, subclass `Check`
with a `type` of its own.
"""

from handoff_sdk.checks._answers import Text
from handoff_sdk.checks._base import Check, Evidence, parse_check
from handoff_sdk.checks._photos import Photos

__all__ = [
    "Check",
    "Evidence",
    "Photos",
    "Text",
    "parse_check",
]
