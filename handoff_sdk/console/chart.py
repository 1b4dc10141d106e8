"""Where the month's chart puts things, in percentages of its width and height from the top left."""

from dataclasses import dataclass
from itertools import count

from handoff_sdk.spend.statement import Report

Point = tuple[float, float]

_MOST_STEPS = 5


@dataclass(frozen=True)
class Chart:
    #: Paid and held at the end of each day so far, from nothing at the month's start.
    used: list[Point]
    #: Where the month ends at this pace. None once it has ended.
    projected: Point | None
    cap_y: float | None
    #: The height of each labelled amount, by its pence.
    amounts: dict[int, float]
    days: dict[int, float]


def chart_of(report: Report, cap_pence: int | None) -> Chart:
    totals = [0, *(day.paid_pence + day.held_pence for day in report.days)]
    highest = max(*totals, report.projected_pence, cap_pence or 0, 1)
    round_steps = (digit * 10**power for power in count(2) for digit in (1, 2, 5))
    step = next(step for step in round_steps if step * _MOST_STEPS >= highest)
    amounts = range(min(totals) // step * step, highest + step, step)

    def x(day: int) -> float:
        return round(100 * day / report.days_in_month, 2)

    def y(pence: int) -> float:
        return round(100 * (amounts[-1] - pence) / (amounts[-1] - amounts[0]), 2)

    return Chart(
        used=[(x(day), y(pence)) for day, pence in enumerate(totals)],
        projected=None if report.closed else (100, y(report.projected_pence)),
        cap_y=None if cap_pence is None else y(cap_pence),
        amounts={pence: y(pence) for pence in amounts},
        days={day: x(day) for day in (1, 7, 14, 21, 28)},
    )
