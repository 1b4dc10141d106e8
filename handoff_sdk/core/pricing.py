"""Exact conversion between a marketplace's currency and the pence in which caps are kept."""

from dataclasses import dataclass
from decimal import Decimal
from fractions import Fraction
from math import ceil, floor
from typing import Protocol

from handoff_sdk.core.marketplace import Cost
from handoff_sdk.core.money import minor_digits
from handoff_sdk.core.records import Quote


class Rated(Protocol):
    """A currency with its rate, such as a quote."""

    @property
    def currency(self) -> str: ...
    @property
    def rate(self) -> Decimal: ...


@dataclass(frozen=True)
class Exchange:
    currency: str = "GBP"
    #: Pounds for one whole unit of the currency.
    rate: Decimal = Decimal(1)
    margin_percent: Decimal = Decimal(0)

    def to_native(self, pence: int) -> int:
        """Rounds down, so that a worker is never offered more than the packet said."""
        return floor(pence / minor_unit_pence(self))

    def quote(self, payout_pence: int, slot: Cost, slots: int) -> Quote:
        rate = minor_unit_pence(self)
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


def minor_unit_pence(at: Rated) -> Fraction:
    """What one minor unit is worth, such as a cent or a yen."""
    return Fraction(at.rate) * 100 / Fraction(10) ** minor_digits(at.currency)


def to_pence(native: int, at: Rated) -> int:
    """What a charge is worth in the books: to the nearest penny, with no margin."""
    return floor(native * minor_unit_pence(at) + Fraction(1, 2))


def slot_pence(quote: Quote) -> int:
    """What one slot would settle for."""
    return to_pence(quote.native_total // quote.slots, quote)
