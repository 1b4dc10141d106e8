"""From a template and its rows to a preview, and to a stored campaign. No money moves here."""

from handoff_sdk.campaigns import approval
from handoff_sdk.campaigns.pricing import MOST_NAMED, price_sheet
from handoff_sdk.campaigns.sheet import read_sheet
from handoff_sdk.core.campaigns import CampaignPreview, CampaignRequest
from handoff_sdk.errors import IdempotencyConflict, InvalidInput, InvalidSettings
from handoff_sdk.judging import extras
from handoff_sdk.runtime.context import Context
from handoff_sdk.store import campaigns
from handoff_sdk.store.campaigns import StoredCampaign


def preview(ctx: Context, request: CampaignRequest, key: str, *, by_token: bool) -> CampaignPreview:
    return price_sheet(ctx, request, read_sheet(ctx, request), key, by_token)


def start(ctx: Context, request: CampaignRequest, key: str, token: str | None) -> tuple[StoredCampaign, bool]:
    """The campaign, and whether it had been started already."""
    sheet = read_sheet(ctx, request)
    digest = sheet.digest(request)
    if earlier := _started(ctx, request.name, key, digest):
        return earlier, True
    if reason := ctx.marketplace(ctx.settings.marketplace_for(key)).terms.cannot_post:
        raise InvalidSettings(reason, code="cannot_post")
    if shortfall := extras.shortfall([check for each in sheet.packets.values() for check in each.checks]):
        raise InvalidSettings(shortfall, code="missing_extra")
    shown = price_sheet(ctx, request, sheet, key, token is not None)
    if shown.bad_rows and not (request.skip_bad_rows and shown.rows):
        named = " ".join(f"Line {bad.line}: {bad.note.rstrip('.')}." for bad in shown.bad_rows[:MOST_NAMED])
        raise InvalidInput(
            f"Nothing was started, because {len(shown.bad_rows)} of the rows cannot be posted. {named} "
            "A preview lists them all. Fix them, or skip bad rows.",
            code="bad_rows",
            lines=[bad.line for bad in shown.bad_rows[:1000]],
        )
    campaign = StoredCampaign(
        id=sheet.id,
        name=request.name,
        key=key,
        marketplace=shown.marketplace,
        simulated=shown.simulated,
        status="running",
        rules=request.rules,
        columns=sheet.columns,
        fields=list(sheet.fields),
        digest=digest,
        budget_pence=request.budget_pence,
        most_pence=shown.most_pence,
        created_at=ctx.clock(),
        posted_by=token,
    )
    with ctx.store.write() as conn:
        if campaigns.add(conn, campaign, list(sheet.rows.values())):
            return approval.ask(conn, campaign, ctx.clock()) if shown.needs_approval else campaign, False
    return _started(ctx, request.name, key, digest) or campaign, True


def _started(ctx: Context, name: str, key: str, digest: str) -> StoredCampaign | None:
    simulated = ctx.budget(key).simulated
    with ctx.store.read() as conn:
        found = [each for each in campaigns.find(conn, name=name, key=key) if each.simulated == simulated]
    if found and found[0].digest != digest:
        raise IdempotencyConflict(
            f"The campaign {name} was started with another packet, other rows or other rules. Use a new name."
        )
    return next(iter(found), None)
