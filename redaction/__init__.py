"""Text in, safe text and findings out."""

from ._findings import Doubt, Finding, Redacted
from ._redactor import Redactor

__all__ = ["Doubt", "Finding", "Redacted", "Redactor"]
