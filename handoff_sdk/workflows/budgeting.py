"""Reading and changing a key's caps."""

from dataclasses import replace
from typing import Any

from handoff_sdk.core.money import require_pence
from handoff_sdk.core.records import Spend
from handoff_sdk.core.settings import check_key_name
from handoff_sdk.errors import InvalidInput
from handoff_sdk.spend import books
from handoff_sdk.spend.months import check_month, check_time_zone
from handoff_sdk.store import caps
from handoff_sdk.workflows.context import Context


def spend(ctx: Context, key: str, month: str | None) -> Spend:
    budget = ctx.budget(key)
    with ctx.store.read() as conn:
        standing = books.standing(
            conn, budget, ctx.clock(), month=None if month is None else check_month(month)
        )
    return Spend(
        key=key,
        month=standing.book.month,
        simulated=budget.simulated,
        per_task_cap_pence=standing.caps.per_task_pence,
        monthly_cap_pence=standing.caps.monthly_pence,
        reserved_pence=standing.total.held_pence,
        settled_pence=standing.total.spent_pence,
        remaining_pence=standing.remaining_pence,
        time_zone=standing.time_zone,
        resets_at=standing.resets_at,
    )


def known_keys(ctx: Context) -> list[str]:
    with ctx.store.read() as conn:
        return sorted({*caps.keys(conn), *ctx.settings.keys, ctx.settings.key})


def set_caps(
    ctx: Context, key: str, *, per_task_pence: int | None, monthly_pence: int | None, time_zone: str | None
) -> None:
    amounts = {"per_task_pence": per_task_pence, "monthly_pence": monthly_pence}
    changes: dict[str, Any] = {
        name: require_pence(amount, name) for name, amount in amounts.items() if amount is not None
    }
    if time_zone is not None:
        changes["time_zone"] = check_time_zone(time_zone)
    if not changes:
        raise InvalidInput("Nothing to change: give a per-task cap, a monthly cap or a time zone.")
    with ctx.store.write() as conn:
        _, stored = caps.read(conn, check_key_name(key), lock=True)
        caps.save(conn, replace(stored, **changes))
