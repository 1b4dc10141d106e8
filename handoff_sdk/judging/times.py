"""From a time or a date, as a person typed it, to `HH:MM` or `YYYY-MM-DD`."""

import re
from contextlib import suppress
from datetime import date

from handoff_sdk.judging.notes import folded
from handoff_sdk.judging.readings import Unclear, Wrong, no_value

HOUR, NOON, MIDNIGHT = 60, 12 * 60, 24 * 60
DAYS = ("mon", "tue", "wed", "thu", "fri", "sat", "sun")
DAY = r"(?:mon|tue|tues|wed|weds|wednes|thu|thur|thurs|fri|sat|satur|sun)(?:days?)?\b"
CLOCK = (
    r"(?:(?:12 ?)?(?:noon|midday|midnight)"
    r"|\d{1,2}(?:[:.h]?\d\d(?::00)?)?(?: ?o'?clock)?(?: ?[ap]\.?m\b\.?|h\b)?)"
)

_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_MONTH = (
    r"(?:jan(?:uary)?|feb(?:ruary)?|mar(?:ch)?|apr(?:il)?|may|june?|july?|aug(?:ust)?"
    r"|sept?(?:ember)?|oct(?:ober)?|(?:nov|dec)(?:ember)?)"
)
_DATES = (
    rf"(?P<year>\d{{4}}) (?P<month>\d\d?|{_MONTH}) (?P<day>\d\d?)",
    rf"(?P<day>\d\d?) ?(?P<month>{_MONTH}) ?(?P<year>\d{{4}})",
    rf"(?P<month>{_MONTH}) ?(?P<day>\d\d?) (?P<year>\d{{4}})",
    r"(?P<day>\d\d?) (?P<month>\d\d?) (?P<year>\d{4})",
    r"(?P<month>\d\d?) (?P<day>\d\d?) (?P<year>\d{4})",
)
_ABOUT_TIME = re.compile(
    rf"\d|\b(?:{DAY}|{_MONTH}\b|noon|mid(?:day|night)|morning|evening|night|today|tomorrow|yesterday"
    r"|week|month|date|time|hour|open|clos|shut|sign|late|dawn|dusk|o'clock|appointment"
    r"|(?:one|two|three|four|five|six|seven|eight|nine|ten|eleven|twelve)\b|always|all day|clock"
    r"|next|christmas|easter|year)"
)


def read_time(answer: str) -> str:
    text = folded(answer).strip(" .,;!\"'*").removeprefix("at ")
    if not re.fullmatch(CLOCK, text):
        raise unreadable(text)
    minutes, *others = clock_readings(text)
    # The listing asks for the 24-hour clock, and 10:30 has no other spelling on it.
    if others and not is_hh_mm(text):
        raise Unclear
    return hh_mm(minutes)


def clock_readings(clock: str) -> list[int]:
    """The minutes after midnight that a match of `CLOCK` may mean, with its 24-hour reading first."""
    if clock.endswith(("noon", "midday", "midnight")):
        return [0 if clock.endswith("midnight") else NOON]
    digits = re.sub(r"\D", "", clock)[: -2 if re.search(r"\d\d:00", clock[2:]) else None]
    hour, minute = divmod(int(digits), 100) if len(digits) > 2 else (int(digits), 0)
    minutes, half = hour * HOUR + minute, re.search(r"([ap])\.?m", clock)
    if minute >= 60 or minutes > MIDNIGHT or (half and half[1] == "a" and hour > 12):
        raise Unclear
    if half:
        return [minutes % NOON + NOON * (half[1] == "p")]
    if hour > 12 or clock.startswith("0") or "h" in clock:
        return [minutes % MIDNIGHT]
    return [minutes, (minutes + NOON) % MIDNIGHT]


def is_hh_mm(clock: str) -> bool:
    return re.fullmatch(r"\d\d:\d\d(?::00)?", clock) is not None


def hh_mm(minutes: int) -> str:
    return f"{minutes // HOUR:02}:{minutes % HOUR:02}"


def read_date(answer: str) -> str:
    text = folded(answer)
    bare = re.sub(r"(?<=\d)(?:st|nd|rd|th)\b|\b(?:on|the|of)\b|[-/.,;!\"*]", " ", text)
    weekdays = {DAYS.index(day[:3]) for day in re.findall(rf"\b{DAY}", bare)}
    bare = " ".join(re.sub(rf"\b{DAY}", " ", bare).split())
    layouts = [match for layout in _DATES if (match := re.fullmatch(layout, bare))]
    if not layouts:
        raise unreadable(text)
    dates = set()
    for match in layouts:
        month = int(match["month"]) if match["month"].isdigit() else _MONTHS.index(match["month"][:3]) + 1
        with suppress(ValueError):
            dates.add(date(int(match["year"]), month, int(match["day"])))
    if not dates:
        raise Wrong
    found, *others = dates
    if others or weekdays - {found.weekday()}:
        raise Unclear
    return found.isoformat()


def unreadable(text: str) -> Exception:
    """Words about time that we cannot read, such as "closed for good", may still be a good answer."""
    return Unclear() if _ABOUT_TIME.search(text) else no_value(text)
