"""A key's terms: what the settings fix or bound in its packets, whatever the agent wrote."""

from handoff_sdk.checks import AcceptIf
from handoff_sdk.core.money import format_pence, parse_amount
from handoff_sdk.core.packet import Handoff
from handoff_sdk.errors import DoesNotFit
from handoff_sdk.runtime.context import Context


def apply(ctx: Context, packet: Handoff, key: str, *, by_token: bool) -> tuple[Handoff, list[str]]:
    """The packet as it will be posted, and a warning for each of its choices that was overruled."""
    terms = ctx.settings.terms_for(key)
    if packet.public and not may_use_public(ctx, key, by_token=by_token):
        raise DoesNotFit(
            f"The terms of the key {key!r} do not allow `public`. Leave it out.", code="outside_terms"
        )

    fixed: dict[str, object] = {}
    warnings = []
    if missing := [check for check in terms.checks if check not in packet.checks]:
        # A packet with no checks is held to its sentence, and added checks must not end that.
        own = packet.checks or ([] if AcceptIf() in missing else [AcceptIf()])
        fixed["checks"] = (*own, *missing)
    if terms.on_fail not in (None, packet.on_fail):
        fixed["on_fail"] = terms.on_fail
        if packet.on_fail is not None:
            warnings.append(
                f"The key's terms fix on_fail as {terms.on_fail!r}, so the packet's was not used."
            )
    return (packet.model_copy(update=fixed) if fixed else packet), warnings


def check_payout(ctx: Context, key: str, payout_pence: int) -> None:
    highest = ctx.settings.terms_for(key).max_payout
    if highest is not None and payout_pence > (pence := parse_amount(highest)):
        raise DoesNotFit(
            f"The terms of the key {key!r} allow a payout of at most {format_pence(pence)}.",
            code="outside_terms",
        )


def may_use_public(ctx: Context, key: str, *, by_token: bool) -> bool:
    allowed = ctx.settings.terms_for(key).allow_public
    return not _is_untrusted(ctx, key, by_token) if allowed is None else allowed


def on_doubt(ctx: Context, key: str, *, by_token: bool) -> str:
    return ctx.settings.redaction.doubts or ("review" if _is_untrusted(ctx, key, by_token) else "warn")


def _is_untrusted(ctx: Context, key: str, by_token: bool) -> bool:
    """A token on a real marketplace gets the safer defaults, since no released program relies on others."""
    return by_token and not ctx.budget(key).simulated
