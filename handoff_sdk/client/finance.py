"""`client.finance`: the limits and the books."""

from handoff_sdk.core.records import Audit, Spend
from handoff_sdk.spend.audit import audit
from handoff_sdk.workflows import budgeting
from handoff_sdk.workflows.context import Context


class Finance:
    def __init__(self, ctx: Context) -> None:
        self._ctx = ctx

    def set_caps(
        self,
        key: str,
        *,
        per_task_pence: int | None = None,
        monthly_pence: int | None = None,
        time_zone: str | None = None,
    ) -> Spend:
        """Change the caps that are given, from the next post in every process."""
        budgeting.set_caps(
            self._ctx, key, per_task_pence=per_task_pence, monthly_pence=monthly_pence, time_zone=time_zone
        )
        return budgeting.spend(self._ctx, key, None)

    def spend_by_key(self, *, month: str | None = None) -> list[Spend]:
        return [budgeting.spend(self._ctx, key, month) for key in budgeting.known_keys(self._ctx)]

    def verify(self) -> Audit:
        """Replay the ledger, and list whatever does not add up."""
        with self._ctx.store.snapshot() as conn:
            return audit(conn)
