"""The check that offers the worker alternatives."""

from collections.abc import Sequence
from typing import Annotated, Literal

from pydantic import Field, SerializeAsAny

from handoff_sdk._strict import Items, nested
from handoff_sdk.checks._accept_if import AcceptIf
from handoff_sdk.checks._base import Check, EvidenceKind, parse_check
from handoff_sdk.checks._questions import Choice, Fields, Question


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


def questions_in(checks: Sequence[Check]) -> list[Question]:
    """Every question that the checks ask, alternatives included."""
    questions: list[Question] = []
    for check in checks:
        if isinstance(check, AnyOf):
            questions += questions_in(check.checks)
        elif isinstance(check, Choice | Fields):
            questions += [check.question()] if isinstance(check, Choice) else check.fields
    return questions
