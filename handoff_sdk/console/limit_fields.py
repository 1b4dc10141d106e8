"""Each limit as a form's field: its label, how it is read and shown, and how a change to it is told."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from handoff_sdk.core.money import format_pence, parse_amount
from handoff_sdk.core.records import Spend
from handoff_sdk.core.settings import check_key_name
from handoff_sdk.errors import InvalidInput


def _parse_count(typed: str) -> int:
    if not (typed.isdecimal() and len(typed) <= 6 and int(typed)):
        raise InvalidInput("Write a whole number from 1 to 999999.")
    return int(typed)


@dataclass(frozen=True)
class Limit:
    #: As `set_caps`, `Spend` and the history call it.
    name: str
    label: str
    hint: str
    optional: bool = True
    parse: Callable[[str], Any] = parse_amount
    write: Callable[[Any], str] = format_pence

    def shown(self, spend: Spend) -> str:
        value = getattr(spend, self.name)
        return "" if value is None else self.write(value)

    def read(self, typed: str) -> Any:
        if not typed and not self.optional:
            raise InvalidInput("A key cannot spend without this cap. To stop one, freeze it.")
        return self.parse(typed) if typed else None


_NO_LIMIT = "Leave empty for no limit."
OF_A_KEY = (
    Limit("per_task_cap_pence", "Per-task cap", "Fees and tax included.", optional=False),
    Limit("monthly_cap_pence", "Monthly cap", "Held money counts too.", optional=False),
    Limit("daily_cap_pence", "Daily cap", _NO_LIMIT),
    Limit("approval_above_pence", "Approval above", "Dearer tasks wait for finance."),
    Limit("tasks_per_hour", "Tasks per hour", _NO_LIMIT, parse=_parse_count, write=str),
    Limit("parent", "Parent", "Its limits and freeze bind this key too.", parse=check_key_name, write=str),
)
OF_ALL_KEYS = (Limit("monthly_cap_pence", "Overall monthly cap", _NO_LIMIT),)
_BY_NAME = {limit.name: limit for limit in OF_A_KEY}
OF_A_NEW_KEY = [_BY_NAME[name] for name in ("per_task_cap_pence", "monthly_cap_pence", "parent")]


def describe(name: str, before: Any, after: Any) -> str:
    if name == "frozen":
        return "Frozen" if after else "Unfrozen"
    limit, plain = _BY_NAME.get(name), format_pence if name.endswith("_pence") else str
    label = limit.label if limit else name.removesuffix("_pence").replace("_", " ").capitalize()
    write = limit.write if limit else plain
    old, new = ("none" if value is None else write(value) for value in (before, after))
    return f"{label}: {old} → {new}"
