"""A campaign's rows as they would be stored: filled in, redacted, and with duplicates found."""

import hashlib
import json
import secrets
from dataclasses import dataclass, field, replace
from typing import Any

from handoff_sdk.campaigns.template import Template
from handoff_sdk.core.campaigns import MAX_COLUMNS, CampaignRequest, InputRow
from handoff_sdk.core.packet import Handoff
from handoff_sdk.core.privacy import protect
from handoff_sdk.core.text import one_line
from handoff_sdk.errors import InvalidInput
from handoff_sdk.runtime.context import Context
from handoff_sdk.store.campaigns import StoredRow


@dataclass
class Sheet:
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


def read_sheet(ctx: Context, request: CampaignRequest) -> Sheet:
    columns = list(dict.fromkeys(column for row in request.rows for column in row.cells))
    if len(columns) > MAX_COLUMNS or any(not name or one_line(name, 100) != name for name in columns):
        raise InvalidInput(
            f"Rows have up to {MAX_COLUMNS} columns, each named on one line of up to 100 characters."
        )
    if len({row.line for row in request.rows}) < len(request.rows):
        raise InvalidInput("Each row needs a `line` of its own.")
    template = Template(request.packet, columns, request.public_columns, request.private_columns)
    if len(request.rows) > 1 and not template.has_slots:
        raise InvalidInput("Every row would be the same task. Put a `{column}` in the packet's `ask`.")
    sheet, first_of = Sheet(f"cp_{secrets.token_hex(8)}", columns), dict[str, InputRow]()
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
