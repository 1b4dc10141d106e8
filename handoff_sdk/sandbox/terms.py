"""Taskpool's published terms, which its quotes and the sandbox both follow.

The dispute's length and the rounding of the fee are not published, and are the sandbox's own.
"""

from datetime import timedelta

from handoff_sdk.core.money import percent_up

FLOOR_PENCE = 500
FEE_PERCENT = 10
AUTO_ACCEPT_AFTER = timedelta(days=7)
DISPUTE_LASTS = timedelta(hours=48)

NOTICE = "This is a simulation, not Taskpool's API. No person sees these tasks and no money moves."


def fee_pence(payout_pence: int) -> int:
    """The fee on one slot, rounded up."""
    return percent_up(payout_pence, FEE_PERCENT)


def slot_cost_pence(payout_pence: int) -> int:
    return payout_pence + fee_pence(payout_pence)
