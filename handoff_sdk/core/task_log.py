"""Gives each of our log records the id of the task being worked on, as the field `task_id`."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

_task_id: ContextVar[str | None] = ContextVar("handoff_task_id", default=None)


@contextmanager
def working_on(task_id: str) -> Iterator[None]:
    token = _task_id.set(task_id)
    try:
        yield
    finally:
        _task_id.reset(token)


def _add_task_id(record: logging.LogRecord) -> bool:
    vars(record).setdefault("task_id", _task_id.get())
    return True


for _name in ("handoff_sdk", "handoff_sdk.transport"):
    logging.getLogger(_name).addFilter(_add_task_id)
