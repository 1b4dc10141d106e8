"""What is kept of a climb, and what the report makes of them."""

from dataclasses import dataclass
from typing import Literal

from handoff_sdk.core.records import Record
from handoff_sdk.escalation.failures import Rung

Ending = Literal["resolved", "handed_off", "refused", "failed"]


@dataclass(frozen=True, kw_only=True)
class ClimbNote:
    """Codes and counts only. An error's words may hold anything, so they are not here."""

    reason: str
    rung: Rung
    ending: Ending
    attempts: int
    task_id: str | None = None


class ReasonFigures(Record):
    reason: str
    escalations: int
    #: Of all escalations.
    share: float
    handed_off: int
    #: The part of this reason's escalations that reached a person.
    handoff_rate: float


class Durations(Record):
    count: int
    median_seconds: float | None
    longest_seconds: float | None


class AnswerCost(Record):
    """Marketplace tasks that have ended, with everything paid for them, verified or not."""

    tasks: int
    paid_pence: int | None
    verified_answers: int
    per_verified_answer_pence: int | None


class EscalationReport(Record):
    """An escalation is a climb, or a task posted without one. A figure with no data is None."""

    month: str
    key: str | None
    escalations: int
    by_reason: list[ReasonFigures]
    resolved_by: dict[Rung, int]
    #: Still `waiting` for a person, ended `unaccepted`, `refused` by a cap or a leak, or `failed`.
    unresolved: dict[str, int]
    waiting: Durations
    touch: Durations
    tasks: int
    re_escalations: int
    re_escalation_rate: float | None
    real: AnswerCost
    simulated: AnswerCost
