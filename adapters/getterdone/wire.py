"""The shapes of GetterDone's replies. Its decimal dollars become cents here."""

from decimal import Decimal
from math import ceil
from typing import Annotated, Any, Generic, Literal, TypeVar

from pydantic import (
    AliasPath,
    AwareDatetime,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    StrictBool,
    StrictInt,
    model_validator,
)
from pydantic.alias_generators import to_camel

Content = TypeVar("Content")

Status = Literal[
    "open",
    "claimed",
    "submitted",
    "payout_pending",
    "completed",
    "disputed",
    "contested",
    "resolved",
    "expired",
    "cancelled",
    "suspended",
]


def _cents(dollars: object) -> int:
    if isinstance(dollars, bool) or not isinstance(dollars, int | Decimal) or not 0 <= dollars < 10**9:
        raise ValueError("not an amount of dollars")
    # The server's floats may carry noise, as in 4.6000000000000005. A true part of a cent counts as one.
    return ceil(round(Decimal(dollars) * 100, 4))


Cents = Annotated[int, BeforeValidator(_cents)]
Id = Annotated[str, Field(pattern=r"^[!-~]{1,200}$")]


class _Shape(BaseModel):
    model_config = ConfigDict(alias_generator=to_camel)


class Envelope(BaseModel, Generic[Content]):
    success: Literal[True] = True
    data: Content

    @model_validator(mode="before")
    @classmethod
    def _wrap_if_bare(cls, body: Any) -> Any:
        if not isinstance(body, dict):
            return {"data": body}
        return body if "data" in body else {"success": body.get("success", True), "data": body}


class Refusal(_Shape):
    error: str = ""
    code: str | None = None


class Token(BaseModel):
    access_token: str = Field(min_length=1, repr=False)
    expires_in: int = Field(default=3600, ge=0, le=10**8)


class Identified(_Shape):
    id: Id


class Funding(_Shape):
    ready: StrictBool
    #: Absent for a live agent.
    sandbox: StrictBool | None = None
    onboarding_url: str | None = None
    recurring: bool | None = None
    per_task_limit_cents: Cents | None = Field(default=None, alias="perTaskLimitUsd")


class Listed(Identified):
    agent_id: str | None = None
    tags: list[str] | None = None


class Proof(_Shape):
    #: Unknown keys are kept, since they tell a strange proof from an empty one.
    model_config = ConfigDict(extra="allow")

    text: str | None = None
    images: list[str] | None = None
    videos: list[str] | None = None


class Authenticity(_Shape):
    """The sources disagree on whether the overall flag covers the others, so each is read."""

    overall_flag: str | None = None
    duplicate_flag: str | None = None
    ai_provenance_flag: str | None = None
    capture_time_flag: str | None = None
    exif_location_flag: str | None = None


class Task(Identified):
    status: Status
    reward: Cents
    platform_fee: Cents
    escrow_status: Literal["none", "held", "released", "refunded", "refund_pending"] | None = None
    created_at: AwareDatetime
    claimed_at: AwareDatetime | None = None
    submitted_at: AwareDatetime | None = None
    #: These two are parsed apart, so that a strange one goes to a person instead of hiding the whole task.
    proof_of_work: Any = Field(default=None, repr=False)
    image_authenticity_result: Any = None
    worker_id: str | None = None
    checks_pending: bool | None = None
    was_disputed: bool | None = None


class InboxEvent(Identified):
    seq: StrictInt | None = None
    occurred_at: AwareDatetime
    subject_kind: str | None = Field(default=None, validation_alias=AliasPath("subject", "kind"))
    subject_id: Id | None = Field(default=None, validation_alias=AliasPath("subject", "id"))

    @property
    def task_id(self) -> str | None:
        return self.subject_id if self.subject_kind == "task" else None


class InboxPage(_Shape):
    events: list[InboxEvent]
    next_cursor: StrictInt | None = None
    has_more: bool = False


class CursorExpired(_Shape):
    oldest_available_cursor: StrictInt


class Webhook(_Shape):
    webhook_secret: str = Field(min_length=1, repr=False)


class Delivery(_Shape):
    event_id: Id
    task_id: Id | None = Field(default=None, validation_alias=AliasPath("task", "id"))
