"""What one heading or one amount in a spreadsheet of caps means."""

import re
from dataclasses import dataclass
from typing import Literal

from handoff_sdk.core.money import require_pence
from handoff_sdk.errors import InvalidInput

Unit = Literal["pounds", "pence"]
Role = Literal["key", "name", "per-task cap", "monthly cap", "unit"]

_UNITS: dict[str, Unit] = {
    **dict.fromkeys(("£", "gbp", "pound", "pounds", "sterling"), "pounds"),
    **dict.fromkeys(("p", "pence", "pennies", "gbx"), "pence"),
}
_LIMIT = {"cap", "caps", "limit", "limits", "max", "maximum", "budget", "ceiling", "allowance"}
_PERIODS: dict[Role, set[str]] = {
    "per-task cap": {"task", "pertask", "job", "handoff"},
    "monthly cap": {"month", "monthly", "permonth", "mth", "mo", "pcm"},
}
_RATE = {"per", "each", "a", "monthly", "pertask", "permonth", "pcm"}
_FILLER = {"in", "for", "of", "the", "s", "new", "amount", "spend", "spending", "cost", "total", "calendar"}
_INCLUSIVE = {"inc", "incl", "including", "vat", "tax", "and", "fees"}
_REMARK = {"note", "notes", "comment", "comments", "reason", "owner"}
_FIGURE = {"code", "centre", "center", "id", "no", "number", "count", "tasks", "daily", "spend", "spent"}
_FOREIGN = re.compile(r"[$€¥₹¢]|(?<![a-z])(?:usd|eur|chf|jpy|cad|aud|inr|dollars?|euros?|cents?)(?![a-z])")
_MAX_CHARS = 200
_UNIT = r"£|gbp|pounds?|pence|p"
_AMOUNT = re.compile(
    rf"(?P<before>gbp ?£|£|gbp)? ?(?P<number>[0-9](?:[0-9.,' ]*[0-9])?) ?(?P<after>{_UNIT})?"
)
# One mark between thousands, and the other before the pence. Three decimals are never read as such.
_NUMBER = re.compile(
    r"(?P<whole>[0-9]+|[1-9][0-9]{0,2}(?P<group>[,.' ])[0-9]{3}(?:(?P=group)[0-9]{3})*)"
    r"(?:(?!(?P=group))(?P<point>[.,])(?P<part>[0-9]{1,2}|[0-9]{2}00+))?"
)


@dataclass(frozen=True)
class Amount:
    pence: int
    comma: Literal["thousands", "pence"] | None = None


def tidy(cell: str) -> str:
    """The cell without invisible marks, odd spaces, or the wrappers that make a spreadsheet keep text."""
    text = re.sub(r"\s", " ", re.sub("[\u200b-\u200f\u202a-\u202e\u2060\ufeff]", "", cell)).strip()
    return text[2:-1].strip() if text.startswith('="') and text.endswith('"') else text.removeprefix("'")


def _words(heading: str) -> set[str]:
    # "GBp" is how markets write pence.
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", heading[:_MAX_CHARS].replace("GBp", "pence"))
    return set(re.findall(r"[^\W_]+|[£%]", spaced.lower()))


def role_of(heading: str) -> Role | None:
    words = _words(heading)
    if not words or words & _REMARK:
        return None
    if words & {"key", "keys"} and words <= {"key", "keys", "api", "agent", "budget", "handoff", "name"}:
        return "key"
    if words <= {"agent", "budget", "name"}:
        return "name"
    if words <= {"currency", "unit", "units"}:
        return "unit"
    for role, period in _PERIODS.items():
        # "Month" alone holds a date, and "Monthly spend" what has gone: neither is a cap.
        bare = _words(_FOREIGN.sub(" ", heading.lower())) <= {*period, *_RATE, *_UNITS, "in", "amount"}
        if words & period and (words & _LIMIT or (bare and words & {*_RATE, *_UNITS})):
            return role
    return None


def holds_figures(heading: str) -> bool:
    return bool(_words(heading) & {*_FIGURE, *_UNITS})


def unit_in(heading: str, role: Role) -> Unit | None:
    """Every word must be understood, since one such as "thousands" or "old" changes what the column means."""
    _refuse_other_currencies(heading)
    words = _words(heading)
    if words - {*_UNITS, *_LIMIT, *_RATE, *_FILLER, *_INCLUSIVE, *_PERIODS.get(role, ())}:
        raise InvalidInput("has words that may change what the amounts mean; give plain pounds or pence")
    units = {_UNITS[word] for word in words & _UNITS.keys()}
    if len(units) > 1:
        raise InvalidInput("names both pounds and pence; keep one")
    return units.pop() if units else None


def looks_like_amount(cell: str) -> bool:
    return len(cell) <= _MAX_CHARS and _AMOUNT.fullmatch(cell.lower()) is not None


def could_be_halves(left: str, right: str) -> bool:
    """Whether the two cells read as one amount when a comma is put between them."""
    match = _AMOUNT.fullmatch(f"{left},{right}".lower()[:_MAX_CHARS])
    return bool(match and _NUMBER.fullmatch(match["number"]))


def read_amount(cell: str, column_unit: Unit | None) -> Amount:
    text = " ".join(cell.lower().replace("\u2019", "'").split())
    if not text:
        raise InvalidInput("is empty; give an amount (£0 stops all spending), or delete the row")
    if re.fullmatch(r"£ ?-|- ?£", text):  # Zero, in the accounting format.
        return Amount(0)
    _refuse_other_currencies(text)
    if re.fullmatch(r"[0-9.,]+e[+-]?[0-9]+", text):
        raise InvalidInput("is in scientific notation, which drops digits; format the column as currency")
    match = _AMOUNT.fullmatch(text) if looks_like_amount(text) else None
    if match is None:
        negative = re.fullmatch(r"[£gbp ]*[-\u2212(][£gbp ]*[0-9].*|[£0-9., ]+-", text[:_MAX_CHARS])
        raise InvalidInput("cannot be negative" if negative else "is not an amount; write it like £1200.00")
    number = _NUMBER.fullmatch(match["number"])
    if number is None or re.fullmatch(r"[0-9]+\.[0-9]{3}", match["number"]):
        raise InvalidInput("is ambiguous: its marks could separate thousands or pence; write it like 1200.00")
    whole, part = int(re.sub(r"\D", "", number["whole"])), int((number["part"] or "").ljust(2, "0")[:2])
    in_pounds = _unit_of(match, column_unit) == "pounds"
    if part and not in_pounds:
        raise InvalidInput("has a fraction of a penny")
    pence = require_pence(whole * 100 + part if in_pounds else whole, "is too large: a cap")
    if number["group"] == ",":
        return Amount(pence, "thousands")
    return Amount(pence, "pence" if number["point"] == "," else None)


def _unit_of(amount: re.Match[str], column_unit: Unit | None) -> Unit:
    after = _UNITS.get(amount["after"])
    own: Unit | None = "pounds" if amount["before"] else after
    # A currency format puts £ before any number, so it cannot overrule a heading that says pence.
    if own == "pounds" and "pence" in (after, column_unit):
        raise InvalidInput("is marked as both pounds and pence; keep one")
    if unit := own or column_unit:
        return unit
    raise InvalidInput("is a bare number, which could be pounds or pence; add (£) or (pence) to its heading")


def _refuse_other_currencies(text: str) -> None:
    if _FOREIGN.search(text.lower()):
        raise InvalidInput("is in another currency; caps are in pounds or pence")
