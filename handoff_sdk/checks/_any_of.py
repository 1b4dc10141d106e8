"""The check that offers the worker alternatives."""

from typing import Annotated, Literal

from pydantic import Field, SerializeAsAny

from handoff_sdk._strict import Items, nested
from handoff_sdk.checks._accept_if import AcceptIf
from handoff_sdk.checks._base import Check, EvidenceKind, parse_check


def _check(value: object) -> Check:
    check = value if isinstance(value, Check) else parse_check(value)  # type: ignore[arg-type]
    if isinstance(check, AcceptIf):
        raise ValueError("accept_if is not an alternative; write the alternatives in the sentence itself")
    return check


class AnyOf(Check):
    """At least one of `checks` passes."""

    type: Literal["any_of"] = "any_of"
    checks: Annotated[
        Items[Annotated[SerializeAsAny[Check], nested(_check)]], Field(min_length=1, max_length=10)
    ]

    def sentence(self) -> str:
        ways = " Or: ".join(check.sentence() for check in self.checks)
        return f"Do at least one of these. Either: {ways}" if len(self.checks) > 1 else ways

    def evidence(self) -> frozenset[EvidenceKind]:
        """Only what every alternative needs, since a marketplace refuses work that lacks any of it."""
        return frozenset.intersection(*(check.evidence() for check in self.checks))

    def needs(self) -> frozenset[str]:
        return frozenset().union(*(check.needs() for check in self.checks))
