"""Whether a task may be bought. No I/O: the caller supplies the figures, read under its lock."""

import shlex
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from zoneinfo import ZoneInfo

from handoff_sdk.core.money import format_pence
from handoff_sdk.errors import SpendRefused
from handoff_sdk.spend.months import DEFAULT_TIME_ZONE, day_bounds, month_bounds
from handoff_sdk.store.caps import Caps
from handoff_sdk.store.ledger import Book, Total

STARTER_PER_TASK_PENCE = 50_00
STARTER_MONTHLY_PENCE = 200_00
ALERT_AT_PERCENT = (50, 80, 100)
HOUR = timedelta(hours=1)


@dataclass(frozen=True)
class Budget:
    """Whose money a task would use."""

    key: str
    simulated: bool
    #: Only the key `default`, and only on the sandbox, has caps that nobody set.
    has_starter_caps: bool = False

    def caps_in_force(self, stored: Caps) -> Caps:
        if self.has_starter_caps and stored.per_task_cap_pence is None:
            stored = replace(stored, per_task_cap_pence=STARTER_PER_TASK_PENCE)
        if self.has_starter_caps and stored.monthly_cap_pence is None:
            stored = replace(stored, monthly_cap_pence=STARTER_MONTHLY_PENCE)
        return stored


@dataclass(frozen=True, kw_only=True)
class BudgetUsage:
    """A key's limits, and how much of them is used. Use of a limit that is not set is left at nothing."""

    caps: Caps
    overall: Caps
    now: datetime
    book: Book
    total: Total
    all_keys_pence: int = 0
    today_pence: int = 0
    #: When each task of the last hour was bought, oldest first.
    last_hour: Sequence[datetime] = ()

    @property
    def time_zone(self) -> str:
        return self.caps.time_zone or DEFAULT_TIME_ZONE

    @property
    def remaining_pence(self) -> int:
        return max(0, (self.caps.monthly_cap_pence or 0) - self.total.used_pence)

    @property
    def resets_at(self) -> datetime:
        return month_bounds(self.book.month, self.time_zone)[1]


def refusal(asked_pence: int, packet_cap_pence: int, usage: BudgetUsage) -> SpendRefused | None:
    caps, key = usage.caps, usage.caps.key
    if stop := freeze_refusal(usage.overall, caps, asked_pence):
        return stop
    cost = f"This task costs {format_pence(asked_pence)} with fees"
    if asked_pence > packet_cap_pence:
        message = (
            f"{cost}, over the packet's own cap of {format_pence(packet_cap_pence)}. "
            "Lower payout_pence or slots, or raise spend_cap_pence."
        )
        return _refuse("packet_cap", message, key, asked_pence, packet_cap_pence, packet_cap_pence)
    if caps.per_task_cap_pence is None or caps.monthly_cap_pence is None:
        message = (
            f"Key {key!r} needs a per-task and a monthly cap before it can spend. Finance sets them with "
            f"`handoff caps set {shlex.quote(key)} --per-task £20 --monthly £200`."
        )
        return _refuse("no_caps", message, key, asked_pence)
    if asked_pence > caps.per_task_cap_pence:
        message = (
            f"{cost}, over the per-task cap of {format_pence(caps.per_task_cap_pence)} on key {key!r}. "
            "Lower payout_pence or slots, or ask finance to raise the cap."
        )
        return _refuse(
            "per_task_cap", message, key, asked_pence, caps.per_task_cap_pence, caps.per_task_cap_pence
        )
    for code, holder, period, cap, used in _running_caps(usage):
        if cap is not None and asked_pence > (left := max(0, cap - used)):
            resets = day_bounds(usage.now, usage.time_zone)[1] if period == "daily" else usage.resets_at
            day = resets.astimezone(ZoneInfo(usage.time_zone))
            message = (
                f"{cost}, but {holder} has {format_pence(left)} left of its {period} cap of "
                f"{format_pence(cap)}. It resets on {day.day} {day:%B %Y}. "
                "Wait until then, or ask finance to raise the cap."
            )
            return _refuse(code, message, key, asked_pence, cap, left, resets)
    return rate_refusal(caps, usage.last_hour, asked_pence)


def freeze_refusal(overall: Caps, caps: Caps, asked_pence: int) -> SpendRefused | None:
    if not (overall.frozen or caps.frozen):
        return None
    what = "all spending" if overall.frozen else f"key {caps.key!r}"
    return _refuse("frozen", f"Finance has frozen {what}. Ask them to unfreeze it.", caps.key, asked_pence)


def rate_refusal(caps: Caps, last_hour: Sequence[datetime], asked_pence: int) -> SpendRefused | None:
    limit = caps.tasks_per_hour
    if limit is None or len(last_hour) < limit:
        return None
    resets = last_hour[-limit] + HOUR
    message = (
        f"Key {caps.key!r} has reached its limit of {limit} tasks an hour. Check that the agent is not "
        f"looping, and try again after {resets:%H:%M} UTC."
    )
    return _refuse("tasks_per_hour", message, caps.key, asked_pence, resets=resets)


def needs_approval(asked_pence: int, caps: Caps) -> bool:
    return caps.approval_above_pence is not None and asked_pence > caps.approval_above_pence


def levels_reached(used_pence: int, cap_pence: int | None) -> list[int]:
    """The alert levels, in per cent, that this much spending has reached."""
    if cap_pence is None or used_pence <= 0:
        return []
    return [percent for percent in ALERT_AT_PERCENT if used_pence * 100 >= cap_pence * percent]


def _running_caps(usage: BudgetUsage) -> Iterator[tuple[str, str, str, int | None, int]]:
    """Longest first, so that nobody is told to wait for a day when the month is spent."""
    caps, key = usage.caps, f"key {usage.caps.key!r}"
    yield "monthly_cap", key, "monthly", caps.monthly_cap_pence, usage.total.used_pence
    everyone = "the organisation"
    yield (
        "overall_cap",
        everyone,
        "overall monthly",
        usage.overall.monthly_cap_pence,
        usage.all_keys_pence,
    )
    yield "daily_cap", key, "daily", caps.daily_cap_pence, usage.today_pence


def _refuse(
    code: str,
    message: str,
    key: str,
    asked: int,
    cap: int | None = None,
    left: int = 0,
    resets: datetime | None = None,
) -> SpendRefused:
    return SpendRefused(
        message,
        code=code,
        key=key,
        asked_pence=asked,
        cap_pence=cap,
        remaining_pence=left,
        resets_at=resets and resets.isoformat(),
    )
