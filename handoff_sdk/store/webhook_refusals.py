"""Counts of refused webhooks: one row for a marketplace and a code, however many arrive."""

from collections.abc import Iterable

from sqlalchemy import Connection, select, update

from handoff_sdk.core.webhook_reports import WebhookRefusal
from handoff_sdk.store.schema import webhook_refusals
from handoff_sdk.store.upsert import Upsert

_r = webhook_refusals.c
_ADD = Upsert(webhook_refusals)
_ALL = select(webhook_refusals).order_by(_r.last_at.desc(), _r.marketplace, _r.code)


def add_all(conn: Connection, refusals: Iterable[WebhookRefusal]) -> None:
    # In one order, so that two receivers cannot deadlock.
    for each in sorted(refusals, key=lambda each: (each.marketplace, each.code)):
        if not _ADD(conn, each.model_dump()):
            conn.execute(
                update(webhook_refusals)
                .where(_r.marketplace == each.marketplace, _r.code == each.code)
                .values(count=_r["count"] + each.count, last_at=each.last_at, last_cause=each.last_cause)
            )


def latest_first(conn: Connection) -> list[WebhookRefusal]:
    return [WebhookRefusal(**row) for row in conn.execute(_ALL).mappings()]
