"""What `handoff webhook log` and `handoff webhook verify` report."""

from datetime import datetime

from handoff_sdk.core.records import Record


class DeliveredEvent(Record):
    marketplace: str
    event_id: str
    #: None if the event names no listing of ours.
    task_id: str | None
    count: int
    last_at: datetime
    #: When a sweep took it up.
    handled_at: datetime | None


class WebhookRefusal(Record):
    """Every refusal of one marketplace's webhooks with one code."""

    #: Empty for a name that the settings do not have, since a stranger chose it.
    marketplace: str
    code: str
    count: int
    last_at: datetime
    last_cause: str


class WebhookLog(Record):
    deliveries: list[DeliveredEvent]
    refusals: list[WebhookRefusal]


class WebhookVerification(Record):
    #: Whether a receiver would take exactly these bytes now.
    ok: bool
    #: Whether the sender signed this body, once `changes` are undone.
    genuine: bool
    #: What was done to the body after it was signed.
    changes: list[str]
    #: Why a receiver would refuse it, with `changes` undone.
    code: str | None = None
    message: str | None = None
