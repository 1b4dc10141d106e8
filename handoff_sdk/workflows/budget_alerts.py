"""Telling finance as a month fills up: once for each level."""

from sqlalchemy import Connection

from handoff_sdk.core.money import format_pence
from handoff_sdk.spend.limits import Standing, levels_reached
from handoff_sdk.workflows.notices import alert


def announce_levels(conn: Connection, standing: Standing, *, added_pence: int = 0) -> None:
    """With `added_pence`, only the levels that this addition crosses, so that most posts write nothing."""
    book = standing.book
    budgets = [
        (book.key, f"Budget {book.key}", standing.caps.monthly_pence, standing.total.used_pence),
        (standing.overall.key, "The overall budget", standing.overall.monthly_pence, standing.all_keys_pence),
    ]
    for key, name, cap, before in budgets:
        used = before + added_pence
        passed = levels_reached(before, cap) if added_pence else []
        for percent in levels_reached(used, cap)[len(passed) :]:
            message = (
                f"{name} has reached {percent}% of its cap for {book.month}: {format_pence(used)} of "
                f"{format_pence(cap or 0)} is paid or held{' (simulated)' * book.simulated}."
            )
            about = f"{book.simulated} {book.month} {key} {percent}"
            alert(conn, None, standing.now, "budget_level", message, about=about)


def announce_refusal(conn: Connection, standing: Standing, code: str) -> None:
    """A month is rarely spent to the penny, so the first refusal is what shows that it has run out."""
    book = standing.book
    if code in ("monthly_cap", "overall_cap") and standing.remaining_pence:
        cap = code.replace("_", " ")
        message = f"Budget {book.key} is being refused by the {cap}{' (simulated)' * book.simulated}."
        alert(
            conn,
            None,
            standing.now,
            "budget_refusing",
            message,
            about=f"{book.simulated} {book.month} {book.key} {code}",
        )
