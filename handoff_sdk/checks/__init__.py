"""`accept_if` in a form that code can run.

A check is only data, so that another process can judge by it days later.
To run code of your own, use `Custom`.
"""

from handoff_sdk.checks._accept_if import AcceptIf
from handoff_sdk.checks._answers import Text
from handoff_sdk.checks._any_of import AnyOf
from handoff_sdk.checks._base import Check
from handoff_sdk.checks._custom import Custom
from handoff_sdk.checks._photos import LegibleText, NotReused, Photos, TakenAfterPosting, TakenNear
from handoff_sdk.checks._questions import Choice, Fields, Question

__all__ = [
    "AcceptIf",
    "AnyOf",
    "Check",
    "Choice",
    "Custom",
    "Fields",
    "LegibleText",
    "NotReused",
    "Photos",
    "Question",
    "TakenAfterPosting",
    "TakenNear",
    "Text",
]
