"""Gateway tokens. Only a digest of each is kept, so a copy of the store lets nobody spend."""

from collections.abc import Collection
from datetime import datetime

from sqlalchemy import Connection, bindparam, insert, or_, select, update

from handoff_sdk.core.records import Token
from handoff_sdk.store.schema import tokens

_t = tokens.c
_ALL = select(*(_t[name] for name in Token.model_fields)).order_by(_t.created_at.desc(), _t.id)
_is_live = _t.revoked_at.is_(None) & or_(_t.expires_at.is_(None), _t.expires_at > bindparam("now"))
_LIVE = _ALL.where(_t.digest == bindparam("digest"), _is_live)
_STILL_LIVE = select(_t.id).where(_t.id.in_(bindparam("ids", expanding=True)), _is_live)
_REVOKE = update(tokens).where(_t.id == bindparam("token_id"), _t.revoked_at.is_(None))


def add(conn: Connection, token: Token, digest: str) -> None:
    conn.execute(insert(tokens), {**dict(token), "digest": digest})


def everything(conn: Connection, key: str | None) -> list[Token]:
    return [
        Token(**row) for row in conn.execute(_ALL if key is None else _ALL.where(_t.key == key)).mappings()
    ]


def live(conn: Connection, digest: str, now: datetime) -> Token | None:
    row = conn.execute(_LIVE, {"digest": digest, "now": now}).mappings().first()
    return None if row is None else Token(**row)


def still_live(conn: Connection, ids: Collection[str], now: datetime) -> set[str]:
    return set(conn.scalars(_STILL_LIVE, {"ids": list(ids), "now": now}))


def revoke(conn: Connection, token_id: str, now: datetime, by: str) -> Token | None:
    """The first revocation stands."""
    conn.execute(_REVOKE, {"token_id": token_id, "revoked_at": now, "revoked_by": by})
    row = conn.execute(_ALL.where(_t.id == token_id)).mappings().first()
    return None if row is None else Token(**row)
