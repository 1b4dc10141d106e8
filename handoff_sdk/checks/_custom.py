"""The check that names a function of the user's."""

from datetime import timedelta
from typing import Annotated, Literal

from pydantic import BeforeValidator, Field

from handoff_sdk._strict import Words
from handoff_sdk.checks._base import Check, EvidenceKind


def _seconds(value: object) -> object:
    return value.total_seconds() if isinstance(value, timedelta) else value


class Custom(Check):
    """The function registered as `name` passes the work within `timeout` seconds. Workers read `text`."""

    type: Literal["custom"] = "custom"
    name: Words
    text: Words = "The work will be checked against this listing."
    timeout: Annotated[float, BeforeValidator(_seconds)] = Field(default=30.0, gt=0, le=300)

    def sentence(self) -> str:
        return self.text

    def evidence(self) -> frozenset[EvidenceKind]:
        return frozenset()
