"""The check that runs the packet's own `accept_if` sentence."""

from collections.abc import Sequence
from typing import Literal

from handoff_sdk.checks._base import Check, EvidenceKind


class AcceptIf(Check):
    """The packet's `accept_if`. It fails if an implied check does, and only a model can pass it."""

    type: Literal["accept_if"] = "accept_if"

    def sentence(self) -> str:
        """The listing has it already."""
        return ""

    def evidence(self) -> frozenset[EvidenceKind]:
        return frozenset()


def runs_sentence(checks: Sequence[Check]) -> bool:
    """Whether work is held to `accept_if` itself, and not only to checks that stand for it."""
    return not checks or AcceptIf() in checks
