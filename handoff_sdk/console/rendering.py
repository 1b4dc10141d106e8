"""The templates, and how values are written in them."""

import json
from datetime import UTC, datetime, timedelta

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from handoff_sdk.core.money import format_pence
from handoff_sdk.core.text import strip_control_chars

#: A redirect names one of these, so that a link cannot put words in the console's mouth.
CONFIRMATIONS = {
    "signed_out": "You have signed out.",
    "caps": "Saved. The limits apply from the next post.",
    "frozen": "Frozen. Work already posted is still judged and paid.",
    "unfrozen": "The freeze is lifted.",
    "revoked": "The token is revoked. The tasks that it posted carry on.",
    "blocked": "Blocked from later listings, where the marketplace can enforce it.",
    "budget": "Saved. The budget applies from the next task.",
    "settled": "Settled. The row now counts as agreed.",
    "unblocked": "Unblocked.",
}


def as_text(value: object) -> str:
    return value if isinstance(value, str) else json.dumps(value, indent=2, ensure_ascii=False)


def _money(pence: int | None, absent: str = "Not set") -> str:
    return absent if pence is None else format_pence(pence)


def _when(moment: datetime) -> str:
    utc = moment.astimezone(UTC)
    return f"{utc.day} {utc:%b %Y, %H:%M} UTC"


def _month_name(month: str) -> str:
    return f"{datetime.fromisoformat(f'{month}-01'):%B %Y}"


def _time_left(left: timedelta) -> str:
    minutes = left // timedelta(minutes=1)
    if minutes < 0:
        return "Overdue"
    if minutes < 120:
        return f"{minutes} min left"
    return f"{minutes // 60} hours left" if minutes < 48 * 60 else f"{minutes // (24 * 60)} days left"


def _words(name: str) -> str:
    return name.replace("_", " ").capitalize()


def _inert(value: object) -> object:
    """Escaping stops markup, but not the marks that hide or reorder what a reviewer reads."""
    return strip_control_chars(value) if isinstance(value, str) and not isinstance(value, Markup) else value


TEMPLATES = Environment(
    loader=PackageLoader("handoff_sdk.console"),
    autoescape=True,
    finalize=_inert,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
TEMPLATES.filters.update(
    as_text=as_text, money=_money, month_name=_month_name, time_left=_time_left, when=_when, words=_words
)
