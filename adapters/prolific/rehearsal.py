"""A draft study, which is never published and so costs nothing."""

from typing import TYPE_CHECKING

from handoff_sdk.adapters.prolific.api import Api, path
from handoff_sdk.core.marketplace import Listing, RehearsalStep
from handoff_sdk.errors import MarketplaceError, MarketplaceRefused

if TYPE_CHECKING:
    from handoff_sdk.adapters.prolific.adapter import Prolific


def rehearse(market: "Prolific", api: Api, listing: Listing, step: RehearsalStep) -> None:
    with step("Check the account"):
        market.diagnose()
    with step("Get a quote"):
        market.quote(listing)
    can_list = False
    with step("List the studies"):
        market.listings()
        can_list = True
    if not can_list:
        raise MarketplaceRefused("No draft was made, because one whose reply was lost could not be found.")
    draft = None
    try:
        with step("Make a draft"):
            draft = market.create(listing)
        if draft:
            with step("Read the draft and its cost"):
                market.read(draft)
            with step("List the draft's submissions"):
                api.submissions(draft)
    finally:
        with step("Delete the draft"):
            _delete(market, api, draft, listing.reference)


def _delete(market: "Prolific", api: Api, draft: str | None, reference: str) -> None:
    advice = f"If Prolific shows a draft with the internal name {reference}, delete it there."
    try:
        # Not through `stop`, which first reads the study, and that may be the very thing that fails.
        if draft := draft or market.find(reference):
            api.delete(path("studies", draft))
        remains = market.find(reference)
    except MarketplaceError as error:
        raise MarketplaceRefused(f"{advice} {error}") from None
    if remains:
        raise MarketplaceRefused(f"The draft is still listed. {advice}")
