"""How a key stands: its place in its family, and why it cannot spend."""

from collections.abc import Iterator

from handoff_sdk.core.records import Spend
from handoff_sdk.spend.statement import Report, ReportKeyLine

ALL_KEYS = "*"


def lineage(report: Report, key: str) -> list[ReportKeyLine]:
    """The key's line, if the report has one, and then those of the keys above it."""
    lines, found = {line.key: line for line in report.by_key}, []
    line = lines.pop(key, None)
    while line:
        found.append(line)
        line = lines.pop(line.parent or "", None)
    return found


def in_families(report: Report) -> list[list[ReportKeyLine]]:
    """Every key's lineage, with each key after its parent."""
    lineages = (lineage(report, line.key) for line in report.by_key)
    return sorted(lineages, key=lambda lines: [line.key for line in reversed(lines)])


def obstacles(spend: Spend, report: Report) -> Iterator[str]:
    """Why every post of this key is refused. `report` is this month's, for all keys."""
    for key in spend.frozen_by:
        if key == ALL_KEYS:
            yield "All keys are frozen."
        else:
            yield "It is frozen." if key == spend.key else f"It is under {key}, which is frozen."
    needed = {"per-task": spend.per_task_cap_pence, "monthly": spend.monthly_cap_pence}
    if missing := [name for name, cap in needed.items() if cap is None]:
        yield f"It has no {' or '.join(missing)} cap."
    if 0 in (spend.per_task_cap_pence, spend.daily_cap_pence):
        yield f"Its {'per-task' if spend.per_task_cap_pence == 0 else 'daily'} cap is £0.00."
    for line in lineage(report, spend.key):
        if line.cap_pence is not None and not line.remaining_pence:
            whose = "Its monthly cap" if line.key == spend.key else f"The monthly cap of {line.key}"
            yield f"{whose} is used up."
    cap = report.overall_cap_pence
    if cap is not None and report.used_pence >= cap and spend.simulated == report.simulated:
        yield "The overall cap is used up."
