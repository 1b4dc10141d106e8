"""Text in, safe text and findings out."""

from ._findings import Finding, Redacted
from ._redactor import Redactor

__all__ = ["Finding", "Redacted", "Redactor"]
