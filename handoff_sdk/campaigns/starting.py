"""From a template and its rows to a preview, and to a stored campaign. No money moves here."""

import hashlib
import json
import secrets
from collections import Counter
from dataclasses import dataclass, field, replace
from typing import Any

from handoff_sdk.campaigns import approval, rule
from handoff_sdk.campaigns.offers import Offers
from handoff_sdk.campaigns.template import Template
from handoff_sdk.checks import Custom
from handoff_sdk.core.campaigns import CampaignPreview, CampaignRequest, InputRow, RowNote
from handoff_sdk.core.money import format_pence
from handoff_sdk.core.packet import Handoff
from handoff_sdk.core.privacy import protect
from handoff_sdk.core.records import ListingText
from handoff_sdk.core.text import one_line
from handoff_sdk.errors import IdempotencyConflict, InvalidInput, InvalidSettings
from handoff_sdk.judging import extras
from handoff_sdk.judging.corrections import questions_in
from handoff_sdk.runtime import alerts
from handoff_sdk.runtime.context import Context
from handoff_sdk.spend import limits
from handoff_sdk.store import campaigns
from handoff_sdk.store.campaigns import StoredCampaign, StoredRow
from handoff_sdk.tasks.preview import Plan

_SAMPLES = 3
_MOST_NAMED = 10
_MAX_COLUMNS = 200


@dataclass
class _Sheet:
    """The rows as they would be stored, and each postable row's packet as it was given."""

    id: str
    columns: list[str]
    rows: dict[int, StoredRow] = field(default_factory=dict)
    packets: dict[int, Handoff] = field(default_factory=dict)
    fields: dict[str, None] = field(default_factory=dict)

    def digest(self, request: CampaignRequest) -> str:
        rows = [(row.cells, row.packet) for row in self.rows.values()]
        content = json.dumps([rows, request.rules.model_dump(exclude={"max_open"})], sort_keys=True)
        return hashlib.sha256(content.encode()).hexdigest()

    def skip(self, line: int, cause: str) -> None:
        self.rows[line] = replace(self.rows[line], status="skipped", packet=None, same_as=None, note=cause)


def preview(ctx: Context, request: CampaignRequest, key: str, *, by_token: bool) -> CampaignPreview:
    return _priced(ctx, request, _read(ctx, request), key, by_token)


def start(ctx: Context, request: CampaignRequest, key: str, token: str | None) -> tuple[StoredCampaign, bool]:
    """The campaign, and whether it had been started already."""
    sheet = _read(ctx, request)
    digest = sheet.digest(request)
    if earlier := _started(ctx, request.name, key, digest):
        return earlier, True
    if reason := ctx.marketplace(ctx.settings.marketplace_for(key)).terms.cannot_post:
        raise InvalidSettings(reason, code="cannot_post")
    if shortfall := extras.shortfall([check for each in sheet.packets.values() for check in each.checks]):
        raise InvalidSettings(shortfall, code="missing_extra")
    shown = _priced(ctx, request, sheet, key, token is not None)
    if shown.bad_rows and not (request.skip_bad_rows and shown.rows):
        named = " ".join(f"Line {bad.line}: {bad.note.rstrip('.')}." for bad in shown.bad_rows[:_MOST_NAMED])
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


def _read(ctx: Context, request: CampaignRequest) -> _Sheet:
    columns = list(dict.fromkeys(column for row in request.rows for column in row.cells))
    if len(columns) > _MAX_COLUMNS or any(not name or one_line(name, 100) != name for name in columns):
        raise InvalidInput(
            f"Rows have up to {_MAX_COLUMNS} columns, each named on one line of up to 100 characters."
        )
    if len({row.line for row in request.rows}) < len(request.rows):
        raise InvalidInput("Each row needs a `line` of its own.")
    template = Template(request.packet, columns, request.public_columns, request.private_columns)
    if len(request.rows) > 1 and not template.has_slots:
        raise InvalidInput("Every row would be the same task. Put a `{column}` in the packet's `ask`.")
    sheet, first_of = _Sheet(f"cp_{secrets.token_hex(8)}", columns), dict[str, InputRow]()
    for given in request.rows:
        row = StoredRow(campaign_id=sheet.id, line=given.line, status="not_started", cells={})
        try:
            if given.problem:
                raise InvalidInput(one_line(given.problem))
            packet = template.packet(given.cells)
            safe = protect(packet, ctx.redactor)
            if safe.packet.checks != packet.checks:
                raise InvalidInput(
                    "A check holds a secret or a private value, so work could not be held to it."
                )
            first = first_of.setdefault(safe.fingerprint.digest, given)
            if first is not given and template.task(first.cells) != template.task(given.cells):
                raise InvalidInput(
                    f"Only a secret or a private value tells it from line {first.line}, and workers would "
                    "not see that."
                )
        except InvalidInput as fault:
            sheet.rows[row.line] = replace(
                row, status="skipped", cells=_kept(ctx, template, given), note=fault.message
            )
            continue
        stored: dict[str, Any] = safe.packet.model_dump(mode="json")
        row = replace(
            row, cells=dict(zip(given.cells, map(str, stored["context"]["row"].values()), strict=False))
        )
        if first is not given:
            note = f"It is the same task as line {first.line}."
            sheet.rows[row.line] = replace(row, same_as=first.line, note=note)
        else:
            sheet.rows[row.line] = replace(row, packet=stored, private_digests=safe.private_digests)
            sheet.packets[row.line] = packet
    return sheet


def _kept(ctx: Context, template: Template, row: InputRow) -> dict[str, str]:
    """A bad row has not been through redaction, so only its public cells are safe to keep."""
    cells = {name: one_line(row.cells.get(name, "")) for name in template.public if not row.problem}
    try:
        kept = ctx.redactor.redact_fields(
            cells, private=template.private_phrases(row.cells), secrets_only=True
        )
    except ValueError:
        return {}
    return {name: kept[name].text for name in cells}


def _priced(
    ctx: Context, request: CampaignRequest, sheet: _Sheet, key: str, by_token: bool
) -> CampaignPreview:
    """Also marks the rows that cannot be posted as skipped."""
    rules, offers = request.rules, Offers(ctx, key, request.rules, by_token)
    samples: list[ListingText] = []
    redacted: list[RowNote] = []
    warnings: Counter[str] = Counter()
    least = most = posted = 0
    for line, packet in sheet.packets.items():
        try:
            plan = _first_task(offers, packet)
        except InvalidSettings:
            raise
        except InvalidInput as fault:
            sheet.skip(line, fault.message)
            continue
        if not posted:
            _require_comparable(request, plan)
        quote = plan.preview.quote
        slot = -(-quote.total_pence // quote.slots)
        alone = quote.model_copy(update={"total_pence": slot})
        dearest = max(offers.raised(packet, alone, rules.reposts), quote.payout_pence)
        posted, least = posted + 1, least + slot * rules.agree
        most += rule.most_slots(rules) * (
            slot if dearest == quote.payout_pence else slot * dearest // quote.payout_pence + 2
        )
        sheet.fields |= dict.fromkeys(question.name for question in questions_in(plan.packet.checks))
        samples += [plan.preview.listing][: _SAMPLES - len(samples)]
        redacted += [RowNote(line=line, note=" ".join(plan.doubts.warnings))] if plan.doubts.warnings else []
        warnings.update(set(plan.preview.warnings) - set(plan.doubts.warnings))
    for row in list(sheet.rows.values()):
        if row.same_as is not None and sheet.rows[row.same_as].status == "skipped":
            sheet.skip(row.line, sheet.rows[row.same_as].note or "")

    notes = [(row, RowNote(line=row.line, note=row.note)) for row in sheet.rows.values() if row.note]
    return CampaignPreview(
        key=key,
        marketplace=ctx.settings.marketplace_for(key),
        simulated=offers.usage.book.simulated,
        rows=posted,
        samples=samples,
        bad_rows=[note for row, note in notes if row.status == "skipped"],
        duplicates=[note for row, note in notes if row.same_as is not None],
        redacted_rows=redacted,
        least_pence=least,
        most_pence=most,
        budget_pence=request.budget_pence,
        needs_approval=limits.needs_approval(min(most, request.budget_pence), offers.usage),
        warnings=[
            *sorted(warnings)[:_MOST_NAMED],
            *_about_money(request, offers, least),
            *filter(None, [alerts.no_channel(ctx)]),
        ],
    )


def _first_task(offers: Offers, packet: Handoff) -> Plan:
    plan = offers.plan(packet, rule.Buy(offers.rules.agree))
    if plan.doubts.refusal is not None:
        raise plan.doubts.refusal
    if (cost := plan.preview.quote.total_pence) > offers.cap(packet):
        whose = "the packet's spend_cap_pence" if cost > packet.spend_cap_pence else "the key's per-task cap"
        raise InvalidInput(f"One answer costs {format_pence(cost)} with fees, which is over {whose}.")
    return plan


def _require_comparable(request: CampaignRequest, plan: Plan) -> None:
    asked = {question.name for question in questions_in(plan.packet.checks)}
    if any(isinstance(check, Custom) for check in plan.packet.checks):
        return
    if request.rules.agree > 1 and not asked:
        raise InvalidInput(
            "Answers can agree only on typed values. Give the packet a `fields` or a `choice` check."
        )
    if not asked.issuperset(request.rules.tolerance):
        raise InvalidInput(f"A tolerance must name one of the packet's fields: {', '.join(sorted(asked))}.")


def _about_money(request: CampaignRequest, offers: Offers, least: int) -> list[str]:
    warnings, usage = [], offers.usage
    if request.budget_pence < least:
        warnings.append(
            f"The budget is below the {format_pence(least)} that it needs at least, so it will stop short."
        )
    if refusal := limits.refusal(1, 1, usage):
        warnings.append(f"It would wait, since its key cannot spend now ({refusal.code}).")
    elif usage.remaining_pence < min(least, request.budget_pence):
        warnings.append(
            f"The key has only {format_pence(usage.remaining_pence)} left this month, so it will wait "
            f"for more."
        )
    return warnings
