"""What workers handed in on our own answer page."""

from dataclasses import dataclass, field
from datetime import datetime
from typing import Any

from sqlalchemy import Connection, bindparam, insert, select

from handoff_sdk.store.schema import answers


@dataclass(frozen=True, kw_only=True)
class AnswerRow:
    task_id: str
    submission_id: str
    worker_id: str
    completion_code: str = field(repr=False)
    answered_at: datetime
    text: str
    files: list[dict[str, Any]]


_INSERT = insert(answers)
_GET = select(answers).where(
    answers.c.task_id == bindparam("task"), answers.c.submission_id == bindparam("submission")
)


def add(conn: Connection, answer: AnswerRow) -> None:
    conn.execute(_INSERT, vars(answer))


def get(conn: Connection, task_id: str, submission_id: str) -> AnswerRow | None:
    row = conn.execute(_GET, {"task": task_id, "submission": submission_id}).first()
    return None if row is None else AnswerRow(**row._asdict())
