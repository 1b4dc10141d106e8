"""What a model is told of a packet's faults, by the ladder and by every integration."""

from handoff_sdk.core.listing import ADVICE_TO_USE_PUBLIC
from handoff_sdk.core.records import Preview

# Only an operator can act on these, and the last may say where the store is.
_FOR_OPERATORS = ("No alert channel is set", "No sweeper has run", "The store failed")


def warnings_for_model(preview: Preview) -> list[str]:
    return [usable_advice(warning) for warning in preview.warnings if not warning.startswith(_FOR_OPERATORS)]


def usable_advice(message: str) -> str:
    """A model cannot set `public`, so nothing may suggest it."""
    return message.replace(ADVICE_TO_USE_PUBLIC, "")
