"""A campaign's progress, and its results."""

from collections import defaultdict
from typing import get_args

from handoff_sdk.campaigns.rule import answers_in
from handoff_sdk.core.campaigns import Campaign, RowResult, RowStatus
from handoff_sdk.runtime.context import Context
from handoff_sdk.store import campaigns, submissions


def progress(ctx: Context, campaign_id: str, *, replayed: bool = False) -> Campaign:
    with ctx.store.snapshot() as conn:
        campaign = campaigns.get(conn, campaign_id)
        held, paid = campaigns.spending(conn, campaign_id)
        derived = {
            "rows": dict.fromkeys(get_args(RowStatus), 0) | campaigns.row_counts(conn, campaign_id),
            "open_tasks": campaigns.open_tasks(conn, campaign_id),
            "held_pence": held,
            "paid_pence": paid,
            "replayed": replayed,
        }
    return Campaign.model_validate(vars(campaign) | derived)


def results(
    ctx: Context, campaign_id: str, after: int, limit: int, status: RowStatus | None
) -> list[RowResult]:
    work = defaultdict(list)
    with ctx.store.snapshot() as conn:
        rows = campaigns.rows_after(conn, campaign_id, after, limit, status)
        costs = campaigns.spending_by_line(conn, campaign_id, [row.line for row in rows])
        for line, each in submissions.of_campaign(
            conn, campaign_id, [row.same_as or row.line for row in rows]
        ):
            work[line].append(each)
    return [
        RowResult(
            line=row.line,
            cells=row.cells,
            status=row.status,
            values=row.agreed or {},
            answers=answers_in(work[row.same_as or row.line]),
            held_pence=costs.get(row.line, (0, 0))[0],
            cost_pence=costs.get(row.line, (0, 0))[1],
            note=row.note,
        )
        for row in rows
    ]
