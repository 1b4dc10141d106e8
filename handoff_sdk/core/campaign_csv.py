"""A campaign's results as CSV."""

import json
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from handoff_sdk.core.spreadsheets import BYTE_ORDER_MARK, csv_lines, text_cell


def results_csv(rows: Sequence[Mapping[str, Any]]) -> Iterator[str]:
    """Each answer has two columns: its worker, and its values, or its note if it has none."""
    names = [name for name in rows[0] if name != "answers"]
    most = max(len(row["answers"]) for row in rows)
    numbered = [f"{name}_{number}" for number in range(1, most + 1) for name in ("worker", "answer")]
    yield BYTE_ORDER_MARK + csv_lines([list(map(text_cell, names + numbered))])
    for row in rows:
        answers = [each for answer in row["answers"] for each in (answer["worker"], _said(answer))]
        cells = [*(row[name] for name in names), *answers, *[None] * (len(numbered) - len(answers))]
        yield csv_lines([list(map(_cell, cells))])


def _said(answer: Mapping[str, Any]) -> str:
    said = "; ".join(f"{name}: {_text(value)}" for name, value in answer["values"].items()) or answer["text"]
    return said if answer["counted"] else f"(not counted) {said}"


def _text(value: object) -> str:
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)


def _cell(value: object) -> object:
    if isinstance(value, int | float) and not isinstance(value, bool):
        return value
    return "" if value is None else text_cell(_text(value))
