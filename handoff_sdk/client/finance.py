"""`client.finance`: the limits and the books."""

from collections.abc import Collection, Mapping

from handoff_sdk.client.reviews import current_user
from handoff_sdk.core.records import Audit, CapChange, Spend
from handoff_sdk.errors import InvalidInput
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
        daily_pence: int | None = None,
        tasks_per_hour: int | None = None,
        approval_above_pence: int | None = None,
        time_zone: str | None = None,
        unset: Collection[str] = (),
        by: str | None = None,
        why: str = "",
    ) -> Spend:
        """Change the limits that are given, and remove those in `unset`, from the next post anywhere."""
        given = {
            "per_task_pence": per_task_pence,
            "monthly_pence": monthly_pence,
            "daily_pence": daily_pence,
            "tasks_per_hour": tasks_per_hour,
            "approval_above_pence": approval_above_pence,
            "time_zone": time_zone,
        }
        changes = dict.fromkeys(unset) | {name: value for name, value in given.items() if value is not None}
        if not changes:
            raise InvalidInput("Nothing to change: give at least one limit.")
        self.set_many_caps({key: changes}, by=by, why=why)
        return budgeting.spend(self._ctx, key, None)

    def set_many_caps(
        self, limits: Mapping[str, Mapping[str, object]], *, by: str | None = None, why: str = ""
    ) -> list[CapChange]:
        """`set_caps` for several keys, as `{key: {"monthly_pence": ...}}`. All apply, or none."""
        return budgeting.set_caps(self._ctx, limits, by=by or current_user(), why=why)

    def set_overall_cap(self, monthly_pence: int | None, *, by: str | None = None, why: str = "") -> Spend:
        """One monthly cap across all keys. None removes it."""
        budgeting.set_overall_cap(self._ctx, monthly_pence, by=by or current_user(), why=why)
        return self.overall()

    def freeze(self, key: str | None = None, *, by: str | None = None, why: str = "") -> None:
        """Refuse new tasks for one key, or for all. Work already posted is still judged and paid."""
        budgeting.set_frozen(self._ctx, key, True, by=by or current_user(), why=why)

    def unfreeze(self, key: str | None = None, *, by: str | None = None, why: str = "") -> None:
        """Undo the `freeze` of the same `key`: a key's own freeze outlasts that of all keys."""
        budgeting.set_frozen(self._ctx, key, False, by=by or current_user(), why=why)

    def history(self, key: str | None = None) -> list[CapChange]:
        """Every change to the limits, newest first."""
        return budgeting.history(self._ctx, key)

    def overall(self, *, month: str | None = None) -> Spend:
        """All keys together, as the key `*`."""
        return budgeting.overall(self._ctx, month)

    def spend_by_key(self, *, month: str | None = None) -> list[Spend]:
        return [budgeting.spend(self._ctx, key, month) for key in budgeting.known_keys(self._ctx)]

    def verify(self) -> Audit:
        """Replay the ledger, and list whatever does not add up."""
        with self._ctx.store.snapshot() as conn:
            return audit(conn)
