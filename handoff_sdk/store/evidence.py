"""Workers' files, kept in the database so that every host and every backup has them."""

import hashlib
from datetime import datetime

from sqlalchemy import Connection, bindparam, select

from handoff_sdk.errors import NotFound
from handoff_sdk.store.schema import evidence
from handoff_sdk.store.upsert import Upsert

_KEEP = Upsert(evidence, replace=["stored_at"])
_CONTENT = select(evidence.c.content).where(evidence.c.sha256 == bindparam("sha256"))


def keep(conn: Connection, content: bytes, now: datetime) -> str:
    sha256 = hashlib.sha256(content).hexdigest()
    _KEEP(conn, {"sha256": sha256, "stored_at": now, "content": content})
    return sha256


def content(conn: Connection, sha256: str) -> bytes:
    found: bytes | None = conn.scalar(_CONTENT, {"sha256": sha256}) if sha256.isalnum() else None
    if found is None:
        raise NotFound("This store has no file with that hash.")
    return found
