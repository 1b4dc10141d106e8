"""Whether a task may be bought. No I/O: the caller supplies the figures, read under its lock."""

import shlex
from dataclasses import dataclass, replace
from datetime import datetime
from zoneinfo import ZoneInfo

from handoff_sdk.core.money import format_pence
from handoff_sdk.errors import SpendRefused
from handoff_sdk.spend.months import DEFAULT_TIME_ZONE, month_bounds
from handoff_sdk.store.caps import Caps
from handoff_sdk.store.ledger import Book, Total

STARTER_PER_TASK_PENCE = 50_00
STARTER_MONTHLY_PENCE = 200_00


@dataclass(frozen=True)
class Budget:
    """Whose money a task would use."""

    key: str
    simulated: bool
    #: Only the key `default`, and only on the sandbox, has caps that nobody set.
    has_starter_caps: bool = False

    def caps_in_force(self, stored: Caps) -> Caps:
        if self.has_starter_caps and stored.per_task_pence is None:
            stored = replace(stored, per_task_pence=STARTER_PER_TASK_PENCE)
        if self.has_starter_caps and stored.monthly_pence is None:
            stored = replace(stored, monthly_pence=STARTER_MONTHLY_PENCE)
        return stored


@dataclass(frozen=True)
class Standing:
    """A key's limits, and how much of them is used."""

    caps: Caps
    book: Book
    total: Total

    @property
    def time_zone(self) -> str:
        return self.caps.time_zone or DEFAULT_TIME_ZONE

    @property
    def remaining_pence(self) -> int:
        return max(0, (self.caps.monthly_pence or 0) - self.total.used_pence)

    @property
    def resets_at(self) -> datetime:
        return month_bounds(self.book.month, self.time_zone)[1]


def refusal(asked_pence: int, packet_cap_pence: int, standing: Standing) -> SpendRefused | None:
    caps, key = standing.caps, standing.caps.key
    cost = f"This task costs {format_pence(asked_pence)} with fees"

    def refuse(code: str, message: str, cap: int | None, left: int, resets: datetime | None) -> SpendRefused:
        return SpendRefused(
            message,
            code=code,
            key=key,
            asked_pence=asked_pence,
            cap_pence=cap,
            remaining_pence=left,
            resets_at=resets and resets.isoformat(),
        )

    if asked_pence > packet_cap_pence:
        message = (
            f"{cost}, over the packet's own cap of {format_pence(packet_cap_pence)}. "
            "Lower payout_pence or slots, or raise spend_cap_pence."
        )
        return refuse("packet_cap", message, packet_cap_pence, packet_cap_pence, None)
    if caps.per_task_pence is None or caps.monthly_pence is None:
        message = (
            f"Key {key!r} needs a per-task and a monthly cap before it can spend. Finance sets them with "
            f"`handoff caps set {shlex.quote(key)} --per-task £20 --monthly £200`."
        )
        return refuse("no_caps", message, None, 0, None)
    if asked_pence > caps.per_task_pence:
        message = (
            f"{cost}, over the per-task cap of {format_pence(caps.per_task_pence)} on key {key!r}. "
            "Lower payout_pence or slots, or ask finance to raise the cap."
        )
        return refuse("per_task_cap", message, caps.per_task_pence, caps.per_task_pence, None)
    if asked_pence > standing.remaining_pence:
        resets = standing.resets_at.astimezone(ZoneInfo(standing.time_zone))
        message = (
            f"{cost}, but key {key!r} has {format_pence(standing.remaining_pence)} left of its monthly cap "
            f"of {format_pence(caps.monthly_pence)}. It resets on {resets.day} {resets:%B %Y}. "
            "Wait until then, or ask finance to raise the cap."
        )
        return refuse(
            "monthly_cap", message, caps.monthly_pence, standing.remaining_pence, standing.resets_at
        )
    return None
