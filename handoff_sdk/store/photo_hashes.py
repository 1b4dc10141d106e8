"""The perceptual hash of every photo that was submitted, in the order in which they were first seen."""

import hashlib
from collections.abc import Sequence

from sqlalchemy import BigInteger, Connection, bindparam, func, literal, select

from handoff_sdk.store.schema import photo_hashes
from handoff_sdk.store.upsert import Upsert

_TONES = [f"tone_{number}" for number in range(4)]
_ADD = Upsert(photo_hashes, on=["task_id", "digest"])
_TAKE_TURN = select(func.pg_advisory_xact_lock(literal(int.from_bytes(b"handoffL", "big"), BigInteger)))
_own = photo_hashes.alias()
_OWN_ID = select(_own.c.id).where(_own.c.task_id == bindparam("task"), _own.c.digest == bindparam("own"))
_EARLIER = select(photo_hashes.c.cells).where(
    photo_hashes.c.simulated == bindparam("is_simulated"),
    *(photo_hashes.c[tone].between(bindparam(f"{tone}_min"), bindparam(f"{tone}_max")) for tone in _TONES),
    photo_hashes.c.task_id != bindparam("task"),
    # Or a photo that is judged again after a crash could be failed by a later copy of itself.
    photo_hashes.c.id < _OWN_ID.scalar_subquery(),
)


def take_turn(conn: Connection) -> None:
    """Until commit. PostgreSQL numbers rows as they are inserted, so a lower id could show later."""
    if conn.dialect.name != "sqlite":
        conn.execute(_TAKE_TURN)


def add(conn: Connection, task_id: str, simulated: bool, cells: bytes, tones: Sequence[int]) -> None:
    row = {"task_id": task_id, "simulated": simulated, "digest": _digest(cells), "cells": cells}
    _ADD(conn, row | dict(zip(_TONES, tones, strict=True)))


def earlier(
    conn: Connection, task_id: str, simulated: bool, cells: bytes, tone_ranges: Sequence[tuple[int, int]]
) -> Sequence[bytes]:
    """Other tasks' hashes with tones in these ranges, added before this task's own `cells` were."""
    values: dict[str, object] = {"task": task_id, "is_simulated": simulated, "own": _digest(cells)}
    for tone, (least, most) in zip(_TONES, tone_ranges, strict=True):
        values |= {f"{tone}_min": least, f"{tone}_max": most}
    return conn.scalars(_EARLIER, values).all()


def _digest(cells: bytes) -> str:
    return hashlib.sha256(cells).hexdigest()
