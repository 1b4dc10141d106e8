"""Limits: editing a key's caps or the overall one, freezing, and the history of both."""

from collections.abc import Callable
from dataclasses import dataclass

from starlette.responses import Response

from handoff_sdk.console.request import ConsoleRequest
from handoff_sdk.core.money import format_pence, parse_amount
from handoff_sdk.core.records import Spend
from handoff_sdk.errors import HandoffError, InvalidInput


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
    parse: Callable[[str], int] = parse_amount
    write: Callable[[int], str] = format_pence

    def shown(self, spend: Spend) -> str:
        value = getattr(spend, self.name)
        return "" if value is None else self.write(value)

    def read(self, typed: str) -> int | None:
        if not typed and not self.optional:
            raise InvalidInput("This cap cannot be removed. To stop spending, freeze the key.")
        return self.parse(typed) if typed else None


_NO_LIMIT = "Leave empty for no limit."
_OF_A_KEY = (
    Limit("per_task_cap_pence", "Per-task cap", "Fees and tax included.", optional=False),
    Limit("monthly_cap_pence", "Monthly cap", "Held money counts too.", optional=False),
    Limit("daily_cap_pence", "Daily cap", _NO_LIMIT),
    Limit("approval_above_pence", "Approval above", "Dearer tasks wait for finance."),
    Limit("tasks_per_hour", "Tasks per hour", _NO_LIMIT, parse=_parse_count, write=str),
)
_OF_ALL_KEYS = (Limit("monthly_cap_pence", "Overall monthly cap", _NO_LIMIT),)
_BY_NAME = {limit.name: limit for limit in _OF_A_KEY}


def show(
    request: ConsoleRequest, error: HandoffError | None = None, faults: dict[str, str] | None = None
) -> Response:
    key, finance = request.query("key"), request.service.finance
    overall = finance.overall()
    return request.page(
        "limits",
        error=error,
        faults=faults or {},
        key=key,
        spend=request.service.agent.spend(key) if key else overall,
        frozen_with_all=bool(key) and overall.frozen,
        limits=_OF_A_KEY if key else _OF_ALL_KEYS,
        changes=finance.history(key or overall.key),
        describe=_describe,
    )


def save(request: ConsoleRequest) -> Response:
    key, why, finance = request.query("key"), request.field("why"), request.service.finance
    changes, faults = {}, {}
    for limit in _OF_A_KEY if key else _OF_ALL_KEYS:
        # Only what was edited is sent, so that a page left open does not undo somebody else's change.
        if limit.name in request.form and request.field(limit.name) != request.field(f"shown_{limit.name}"):
            try:
                changes[limit.name] = limit.read(request.field(limit.name))
            except InvalidInput as error:
                faults[limit.name] = error.message
    if not why:
        faults["why"] = "Give a reason for the change."
    try:
        if faults:
            raise InvalidInput("Nothing was saved. Correct the marked fields.")
        if not changes:
            raise InvalidInput("Nothing was saved, because no limit was edited.")
        if key:
            finance.set_many_caps({key: changes}, why=why)
        else:
            finance.set_overall_cap(changes["monthly_cap_pence"], why=why)
    except HandoffError as error:
        return show(request, error, faults)
    return request.redirect("/limits", key=key, done="caps")


def freeze(request: ConsoleRequest) -> Response:
    key, state, finance = request.query("key"), request.field("state"), request.service.finance
    change = {"frozen": finance.freeze, "unfrozen": finance.unfreeze}.get(state)
    if change is None:
        raise InvalidInput("Choose to freeze or to unfreeze.")
    change(key or "*", why=request.field("freeze_why"))
    return request.redirect("/limits", key=key, done=state)


def history(request: ConsoleRequest) -> Response:
    return request.page("history", changes=request.service.finance.history(), describe=_describe)


def _describe(name: str, before: int | None, after: int | None) -> str:
    if name == "frozen":
        return "Frozen" if after else "Unfrozen"
    limit, plain = _BY_NAME.get(name), format_pence if name.endswith("_pence") else str
    label = limit.label if limit else name.removesuffix("_pence").replace("_", " ").capitalize()
    write = limit.write if limit else plain
    old, new = ("none" if value is None else write(value) for value in (before, after))
    return f"{label}: {old} → {new}"
