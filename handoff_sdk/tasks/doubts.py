"""What redaction's doubts and removals mean for a post. Nothing here quotes the words themselves."""

from dataclasses import dataclass

from handoff_sdk.core.listing import ADVICE_TO_USE_PUBLIC, Draft, field_of
from handoff_sdk.errors import LeakBlocked

#: More than this is too many for a reviewer to read with care.
MAX_REVIEWED = 50
AWAITS_REVIEW = (
    "A person must read the listing before it is published. Wait for them, or cancel this task before you "
    "post a reworded one."
)
_MOST_NAMED = 5
#: The fields that a worker relies on, and what a gap in each puts at risk.
_RISKS = {
    "ask": "the job may no longer be doable",
    "accept_if": "the job may no longer be doable, as the worker cannot see all that is required",
    "location": "the job may no longer be doable, as the worker may not find the place",
    "checks": "the job may no longer be doable, as the worker cannot see all that is checked",
}
_MAY_BE = {
    "code": "a code or a private number",
    "name": "a person's name",
    "address": "someone's home",
    "health": "someone's health",
}


@dataclass(frozen=True)
class Assessment:
    warnings: list[str]
    needs_review: bool
    refusal: LeakBlocked | None


def assess(draft: Draft, mode: str, *, may_use_public: bool) -> Assessment:
    advice = f"Reword it{ADVICE_TO_USE_PUBLIC if may_use_public else ''}."
    warnings = []
    for field, risk in _RISKS.items():
        if kinds := sorted({each.kind for each in draft.redactions if each.field == field}):
            warnings.append(
                f"Redaction removed something from `{field}` ({', '.join(kinds)}): {risk}. {advice}"
            )

    doubted: dict[str, list[str]] = {}
    for name, part in draft.parts.items():
        for doubt in part.doubts:
            # A check's sentence is ours, so a place in it would mean nothing to the packet's author.
            place = "" if field_of(name) == "checks" else f" at character {doubt.start + 1}"
            doubted.setdefault(field_of(name), []).append(_MAY_BE[doubt.kind] + place)
    found = [f"`{field}` may give away {_some(each)}." for field, each in doubted.items()]

    to_choose = sum(map(len, doubted.values())) + len(draft.parts["ask"].findings)
    if (mode == "refuse" and found) or (mode == "review" and to_choose > MAX_REVIEWED):
        why = found or ["`ask` lost too much to redaction."]
        field = next(iter(doubted), "ask")
        refusal = LeakBlocked(f"{' '.join(why)} {advice}", code="doubtful_text", field=field, kind="doubt")
        return Assessment(warnings, False, refusal)
    if mode == "review" and to_choose:
        return Assessment([*warnings, *found, AWAITS_REVIEW], True, None)
    return Assessment(
        [*warnings, *(f"{each} It is published as it is. {advice}" for each in found)], False, None
    )


def _some(items: list[str]) -> str:
    more = len(items) - _MOST_NAMED
    return ", ".join(items[:_MOST_NAMED]) + (f", and {more} more" if more > 0 else "")
