"""Figures in Prometheus's text format. They name keys and spend, so they never go on the public port."""

from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from datetime import datetime

from handoff_sdk.core.records import Spend
from handoff_sdk.errors import InvalidSettings
from handoff_sdk.finance import caps
from handoff_sdk.runtime import health
from handoff_sdk.runtime.context import Context
from handoff_sdk.store import alerts, gauges

_Sample = tuple[Mapping[str, str], float | None]

_ESCAPES = str.maketrans({"\\": r"\\", '"': r"\"", "\n": r"\n"})
_SPEND = {
    "reserved_pence": "Held this month for open work and disputes.",
    "settled_pence": "Spent this month.",
    "remaining_pence": "Left to spend this month.",
}


def metrics(ctx: Context) -> str:
    now = ctx.clock()
    with ctx.store.read() as conn:
        nearest = gauges.next_auto_accept(conn)
        unfinished, needing_attention = gauges.unfinished_tasks(conn)
        plain = [
            ("next_auto_accept_seconds", "Until submitted work pays itself.", _seconds(now, nearest)),
            ("reviews_waiting", "Submissions that a person must decide.", gauges.reviews_waiting(conn)),
            ("tasks_unfinished", "Tasks that are still followed.", unfinished),
            ("tasks_needing_attention", "Tasks on which a person must act.", needing_attention),
            ("alerts_undelivered", "Alerts in the outbox.", alerts.backlog(conn)[0]),
            (
                "outcomes_undelivered",
                "Outcomes that no handler has taken.",
                gauges.undelivered_outcomes(conn),
            ),
        ]
    families = [_gauge(name, meaning, [({}, value)]) for name, meaning, value in plain]
    ages = [
        ({"marketplace": name}, _seconds(health.heartbeat(ctx, name).swept_at, now))
        for name in ctx.marketplace_names
    ]
    families.append(_gauge("sweep_age_seconds", "Since the last sweep.", ages))
    budgets = [({"key": each.key, "simulated": str(each.simulated).lower()}, each) for each in _spend(ctx)]
    families += [
        _gauge(name, meaning, [(labels, getattr(each, name)) for labels, each in budgets])
        for name, meaning in _SPEND.items()
    ]
    return "".join(f"{line}\n" for family in families for line in family)


def _spend(ctx: Context) -> Iterator[Spend]:
    for key in caps.known_keys(ctx):
        # One key's broken settings must not hide the deadlines. `doctor` names them.
        with suppress(InvalidSettings):
            yield caps.spend(ctx, key, None)


def _seconds(start: datetime | None, end: datetime | None) -> int | None:
    return None if start is None or end is None else round((end - start).total_seconds())


def _gauge(name: str, meaning: str, samples: Iterable[_Sample]) -> Iterator[str]:
    """A value of None stands for never."""
    yield f"# HELP handoff_{name} {meaning}"
    yield f"# TYPE handoff_{name} gauge"
    for labels, value in samples:
        pairs = ",".join(f'{label}="{text.translate(_ESCAPES)}"' for label, text in labels.items())
        series = f"handoff_{name}{{{pairs}}}" if pairs else f"handoff_{name}"
        yield f"{series} {'+Inf' if value is None else value}"
