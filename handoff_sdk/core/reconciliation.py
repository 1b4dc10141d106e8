"""How the books compare with the marketplaces' own."""

from typing import Literal

from handoff_sdk.core.records import Audit, Record

DifferenceKind = Literal["charge", "stale_hold", "unheld", "missing_listing", "unknown_listing"]


class Difference(Record):
    kind: DifferenceKind
    task_id: str | None
    listing_id: str | None
    message: str
    #: What to run or do.
    remedy: str
    #: What each side says was charged, in the minor unit of `currency`, where that is known.
    ledger_amount: int | None = None
    marketplace_amount: int | None = None
    currency: str


class MarketplaceCheck(Record):
    marketplace: str
    #: True only if everything was compared and nothing differs.
    agrees: bool
    tasks_compared: int
    differences: list[Difference]
    #: What could not be compared, and why.
    unchecked: list[str]


class Reconciliation(Audit):
    """`problems` also has, in words, each difference and whatever went unchecked."""

    #: Empty unless the marketplaces were asked.
    marketplaces: list[MarketplaceCheck]
