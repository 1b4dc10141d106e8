"""Calendar months in a key's time zone."""

import re
from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

from handoff_sdk.errors import InvalidInput

DEFAULT_TIME_ZONE = "Europe/London"


def month_of(moment: datetime, time_zone: str) -> str:
    return f"{moment.astimezone(ZoneInfo(time_zone)):%Y-%m}"


def month_bounds(month: str, time_zone: str) -> tuple[datetime, datetime]:
    """The month's first instant and the next month's, in UTC."""
    year, number, zone = int(month[:4]), int(month[5:]), ZoneInfo(time_zone)
    start = datetime(year, number, 1, tzinfo=zone)
    end = datetime(year + number // 12, number % 12 + 1, 1, tzinfo=zone)
    return start.astimezone(UTC), end.astimezone(UTC)


def day_bounds(moment: datetime, time_zone: str) -> tuple[datetime, datetime]:
    """The local day's first instant and the next day's, in UTC."""
    start = moment.astimezone(ZoneInfo(time_zone)).replace(hour=0, minute=0, second=0, microsecond=0, fold=0)
    return start.astimezone(UTC), (start + timedelta(days=1)).astimezone(UTC)


def check_month(month: str) -> str:
    if not re.fullmatch(r"2[0-9]{3}-(0[1-9]|1[0-2])", month):
        raise InvalidInput(f"{month!r} is not a month. Write it as YYYY-MM, such as 2026-03.")
    return month


def check_time_zone(name: str) -> str:
    try:
        ZoneInfo(name)
    except (ZoneInfoNotFoundError, ValueError, OSError):
        raise InvalidInput(f"{name!r} is not a time zone. Use a name such as Europe/London.") from None
    return name
