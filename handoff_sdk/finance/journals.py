"""A month's journal. It goes by when each thing was booked, so a month that has ended never changes."""

from collections.abc import Iterator
from datetime import date, datetime, timedelta
from typing import get_args
from zoneinfo import ZoneInfo

from handoff_sdk.core.settings import check_key_name
from handoff_sdk.errors import InvalidInput
from handoff_sdk.runtime.context import Context
from handoff_sdk.spend import export
from handoff_sdk.spend.journal import Kind, Transaction, accrual, as_csv, as_quickbooks, as_xero, charge
from handoff_sdk.spend.months import check_month, check_time_zone, month_bounds
from handoff_sdk.spend.statement import JournalFormat
from handoff_sdk.store import statements


def journal(
    ctx: Context, month: str, layout: JournalFormat, key: str | None, simulated: bool | None
) -> Iterator[str]:
    """Bad input is refused by this call, before a caller has begun to send anything."""
    if layout not in get_args(JournalFormat):
        raise InvalidInput(f"A journal's format is one of: {', '.join(get_args(JournalFormat))}.")
    settings, now = ctx.settings.journal, ctx.clock()
    zone = ZoneInfo(check_time_zone(settings.time_zone))
    start, end = month_bounds(check_month(month), zone.key)
    if start > now:
        raise InvalidInput(f"{month} has not begun.")
    own_key = ctx.settings.key if key is None else check_key_name(key)
    book = ctx.budget(own_key).simulated if simulated is None else simulated

    def held(at: datetime, day: date, kind: Kind) -> list[Transaction]:
        with ctx.store.read() as conn:
            return [accrual(hold, day, kind, settings) for hold in statements.holds(conn, book, at)]

    reversals = held(start, start.astimezone(zone).date(), "reversal")
    accruals = held(end, end.astimezone(zone).date() - timedelta(days=1), "accrual") if end <= now else []

    def pages() -> Iterator[list[Transaction]]:
        yield reversals
        after = (start, 0)
        while True:
            with ctx.store.read() as conn:
                page = statements.charges(conn, book, after, end)
            if not page:
                break
            after = (page[-1].at, page[-1].id)
            yield [charge(entry, entry.at.astimezone(zone).date(), settings) for entry in page]
        yield accruals

    def of_key() -> Iterator[list[Transaction]]:
        return ([each for each in page if key in (None, each.about.key)] for page in pages())

    if layout == "csv":
        return as_csv(of_key(), *export.label_columns(each.labels for page in of_key() for each in page))
    return (as_xero if layout == "xero" else as_quickbooks)(of_key(), settings)
