"""Asking a marketplace to send us its events."""

import re

from handoff_sdk.core.marketplace import RegistersWebhooks
from handoff_sdk.errors import InvalidInput, InvalidSettings
from handoff_sdk.workflows.context import Context


def register_webhook(ctx: Context, name: str, url: str | None) -> str:
    """Returns the signing secret, which is neither stored nor logged."""
    market = ctx.marketplace(name)
    if not isinstance(market, RegistersWebhooks):
        raise InvalidInput(
            market.terms.cannot_post
            or f"The adapter for {name!r} cannot register a webhook. Set one up on the marketplace itself, "
            "or do without: sweeps reach the same outcomes.",
            code="cannot_register",
        )
    if url is None:
        if ctx.settings.public_url is None:
            raise InvalidSettings(
                "Give a URL, or set public_url in the settings to where `handoff serve` can be reached.",
                code="no_public_url",
            )
        url = f"{ctx.settings.public_url.rstrip('/')}/webhooks/{name}"
    if not re.fullmatch(r"https?://[^\s/?#@]+([/?][^\s#]*)?", url):
        raise InvalidInput(f"A webhook's URL must look like https://handoff.example.com/webhooks/{name}.")
    return market.register_webhook(url)
