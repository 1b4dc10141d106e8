"""Exact conversion between a marketplace's currency and the pence in which caps are kept."""

from dataclasses import dataclass
from decimal import Decimal
from fractions import Fraction
from math import ceil, floor

from handoff_sdk.core.marketplace import Cost
from handoff_sdk.core.records import Quote


@dataclass(frozen=True)
class Exchange:
    currency: str = "GBP"
    #: Pounds for one unit of the currency, and so also pence for one minor unit.
    rate: Decimal = Decimal(1)
    margin_percent: Decimal = Decimal(0)

    def to_native(self, pence: int) -> int:
        """Rounds down, so that a worker is never offered more than the packet said."""
        return floor(pence / Fraction(self.rate))

    def quote(self, payout_pence: int, slot: Cost, slots: int) -> Quote:
        rate = Fraction(self.rate)
        fee_pence, tax_pence = ceil(slot.fee * rate), ceil(slot.tax * rate)
        # An adapter may quote a higher payout than was asked; the hold must cover what it quoted.
        payout_pence = max(payout_pence, ceil(slot.payout * rate))
        unpadded = slots * (payout_pence + fee_pence + tax_pence)
        padded = ceil(slots * slot.total * rate * (1 + Fraction(self.margin_percent) / 100))
        total = max(unpadded, padded)
        return Quote(
            payout_pence=payout_pence,
            fee_pence=fee_pence,
            tax_pence=tax_pence,
            slots=slots,
            total_pence=total,
            currency=self.currency,
            native_total=slots * slot.total,
            rate=self.rate,
            margin_pence=total - unpadded,
        )


def to_pence(native: int, rate: Decimal) -> int:
    """What a charge is worth in the books: to the nearest penny, with no margin."""
    return floor(native * Fraction(rate) + Fraction(1, 2))


def slot_pence(quote: Quote) -> int:
    """What one slot would settle for."""
    return to_pence(quote.native_total // quote.slots, quote.rate)
