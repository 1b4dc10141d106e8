"""A dry run, which is all that RentAHuman offers for free."""

from typing import TYPE_CHECKING

from handoff_sdk.core.marketplace import Listing, RehearsalStep
from handoff_sdk.errors import MarketplaceError, MarketplaceRefused

if TYPE_CHECKING:
    from handoff_sdk.adapters.rentahuman.adapter import RentAHuman


def rehearse(market: "RentAHuman", listing: Listing, step: RehearsalStep) -> None:
    with step("Check the account"):
        market.diagnose()
    bounties = None
    with step("List the bounties"):
        bounties = market.listings()
    if bounties is None:
        raise MarketplaceRefused("No dry run was sent, because a bounty made in error could not be found.")
    if ours := next((bounty for bounty, reference in bounties.items() if reference), None):
        with step("Read an earlier bounty"):
            market.read(ours)
    try:
        with step("Send a dry run"):
            market.quote(listing)
    finally:
        with step("Check that nothing was posted"):
            _require_unlisted(market, listing.reference)


def _require_unlisted(market: "RentAHuman", reference: str) -> None:
    """One flag is all that tells a dry run from a post, and the API has no versions."""
    advice = f"Look on RentAHuman for a bounty that ends in {reference}, and cancel it if it is open."
    try:
        posted = [bounty for bounty, ours in market.listings().items() if ours == reference]
        for bounty in posted:
            market.stop(bounty)
    except MarketplaceError as error:
        raise MarketplaceRefused(f"{advice} {error}") from None
    if posted:
        raise MarketplaceRefused(f"The dry run made a real bounty, so a cancellation was sent. {advice}")
