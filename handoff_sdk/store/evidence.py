"""Workers' files, kept in the database so that every host and every backup has them."""

import hashlib
from datetime import datetime

from sqlalchemy import Connection, bindparam, delete, select

from handoff_sdk.errors import NotFound
from handoff_sdk.store.schema import answers, earlier_versions, evidence, submissions, tasks
from handoff_sdk.store.upsert import Upsert

_KEEP = Upsert(evidence, replace=["stored_at"])
_CONTENT = select(evidence.c.content).where(evidence.c.sha256 == bindparam("sha256"))
_is_old = evidence.c.stored_at < bindparam("cutoff")
_OLD = select(evidence.c.sha256).where(_is_old)
_PURGE = delete(evidence).where(evidence.c.sha256 == bindparam("sha256"), _is_old)
_OF_KEY = [
    select(table.c.files).join(tasks).where(tasks.c.key == bindparam("key"))
    for table in (submissions, earlier_versions)
]
_IN_USE = [
    select(table.c.files).join(tasks).where(tasks.c.next_action_at.is_not(None))
    for table in (answers, submissions, earlier_versions)
]


def keep(conn: Connection, content: bytes, now: datetime) -> str:
    sha256 = hashlib.sha256(content).hexdigest()
    _KEEP(conn, {"sha256": sha256, "stored_at": now, "content": content})
    if conn.dialect.name == "sqlite":
        # Its cached statement would hold a copy of the file. The row exists now, so this leaves it as it is.
        _KEEP(conn, {"sha256": sha256, "stored_at": now, "content": b""})
    return sha256


def content(conn: Connection, sha256: str) -> bytes:
    found: bytes | None = conn.scalar(_CONTENT, {"sha256": sha256}) if sha256.isalnum() else None
    if found is None:
        raise NotFound(
            "This store has no file with that hash. It may have been purged: see keep_evidence_days."
        )
    return found


def was_sent_to(conn: Connection, key: str, sha256: str) -> bool:
    """Whether a submission to one of the key's tasks has this file."""
    sent = (files for query in _OF_KEY for files in conn.scalars(query, {"key": key}).all())
    return any(file["sha256"] == sha256 for files in sent for file in files)


def stored_before(conn: Connection, cutoff: datetime) -> set[str]:
    return set(conn.scalars(_OLD, {"cutoff": cutoff}))


def of_unfinished_tasks(conn: Connection) -> set[str]:
    return {file["sha256"] for query in _IN_USE for files in conn.scalars(query) for file in files}


def purge(conn: Connection, sha256: str, cutoff: datetime) -> None:
    """Unless the same file has just been sent again."""
    conn.execute(_PURGE, {"sha256": sha256, "cutoff": cutoff})
