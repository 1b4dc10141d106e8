"""What a cost report proves has been paid. No I/O."""

from collections.abc import Sequence
from dataclasses import dataclass
from decimal import Decimal
from math import ceil, floor

from handoff_sdk.adapters.prolific import wire
from handoff_sdk.core.marketplace import Cost
from handoff_sdk.errors import UnrecognisedReply


@dataclass(frozen=True)
class Bill:
    charged: Cost
    #: Whether the report and the submissions tell the same story.
    agrees: bool
    #: What a person should look at, if anything.
    problem: str | None = None


@dataclass(frozen=True)
class Figures:
    """A report's rewards and bonuses, each as (payout, fee, tax)."""

    rewards: tuple[Decimal, ...]
    bonuses: tuple[Decimal, ...]

    def cost(self) -> Cost:
        payout, fee, tax = map(sum, zip(self.rewards, self.bonuses, strict=True))
        # The total is rounded once, as a quote's is: rounding each part up could pass the hold by a penny.
        on_top = ceil(payout + fee + tax) - ceil(payout)
        whole_fee = min(ceil(fee), on_top)
        return Cost(payout=ceil(payout), fee=whole_fee, tax=on_top - whole_fee)


def figures_of(report: wire.CostReport, *, pays_vat: bool) -> Figures:
    return Figures(_amounts(report.rewards, pays_vat), _amounts(report.bonuses or wire.Breakdown(), pays_vat))


def bill_of(figures: Figures, reward: Decimal, rows: Sequence[wire.SubmissionRow], *, is_over: bool) -> Bill:
    """A report may lag behind approvals, or count work that has not been paid for."""
    in_full = reward * sum(row.status == "APPROVED" for row in rows)
    in_part = sum(row.status == "PARTIALLY APPROVED" for row in rows)
    reported = figures.rewards[0]
    if reported < in_full or (in_part and reported == in_full):
        problem = "Prolific's cost report does not yet cover all approved work, so the hold stays."
        return Bill(figures.cost(), agrees=False, problem=problem if is_over else None)
    excess = reported - in_full - reward * in_part
    # Once all is decided, whole rewards too many look like unpaid places. Any other excess is a top-up.
    if excess <= 0 or (is_over and (not reward or excess % reward)):
        return Bill(figures.cost(), agrees=True)
    approved = tuple(Decimal(floor(amount * in_full / reported)) for amount in figures.rewards)
    problem = "Prolific's cost report counts work that was not approved, so the hold stays."
    return Bill(Figures(approved, figures.bonuses).cost(), agrees=False, problem=problem if is_over else None)


def _amounts(part: wire.Breakdown, pays_vat: bool) -> tuple[Decimal, ...]:
    lines = (part.rewards, part.fees, part.tax)
    if any(money.amount and money.currency not in ("GBP", None) for money in lines):
        raise UnrecognisedReply("Prolific costs this study in a currency other than GBP.")
    # A missing figure is nothing only where there is nothing to charge it on.
    if part.rewards.amount and part.fees.amount is None:
        raise UnrecognisedReply("Prolific's cost report leaves out the fee.")
    if part.fees.amount and part.tax.amount is None and pays_vat:
        raise UnrecognisedReply(
            "Prolific's cost report leaves out VAT. If you pay none, set `vat_percent = 0`."
        )
    return tuple(money.amount or Decimal(0) for money in lines)
