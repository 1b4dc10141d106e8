"""`client.users`: the named people who may sign in to the console."""

import hashlib
import hmac
import re
import secrets
import threading
import unicodedata
from datetime import timedelta
from typing import Literal, get_args

from handoff_sdk.core.clock import system_clock
from handoff_sdk.core.records import Record
from handoff_sdk.errors import InvalidInput, NotFound
from handoff_sdk.store import users
from handoff_sdk.workflows.context import Context

Role = Literal["viewer", "reviewer", "finance"]
#: Each may do all that those before it may.
ROLES: tuple[Role, ...] = get_args(Role)

SESSION_LENGTH = timedelta(hours=12)
MAX_ATTEMPTS = 5
ATTEMPT_WINDOW = timedelta(minutes=15)
MIN_PASSWORD_CHARS = 12
MAX_PASSWORD_CHARS = 200

_NAME = re.compile(r"[^\W_][\w.@+'-]{0,63}")
# Scrypt's n, r and p: one of OWASP's equivalent settings, which takes 16 MiB.
_COST = (2**14, 8, 5)
_hashing = threading.BoundedSemaphore(2)


class User(Record):
    name: str
    role: Role

    def may_act_as(self, role: Role) -> bool:
        return ROLES.index(self.role) >= ROLES.index(role)


class Users:
    """Sessions run on real time, since a sandbox's clock can stand still or leap."""

    def __init__(self, ctx: Context) -> None:
        self._ctx = ctx

    def add(self, name: str, role: str, password: str) -> User:
        name = _folded(name)
        if not _NAME.fullmatch(name):
            raise InvalidInput("A name has up to 64 letters, digits and . _ @ + ' -, and no spaces.")
        if role not in ROLES:
            raise InvalidInput(f"{role!r} is not a role. Use one of: {', '.join(ROLES)}.")
        if not MIN_PASSWORD_CHARS <= len(password) <= MAX_PASSWORD_CHARS:
            raise InvalidInput(
                f"A password has from {MIN_PASSWORD_CHARS} to {MAX_PASSWORD_CHARS} characters."
            )
        password_hash = _hashed(password, _fresh_recipe())
        with self._ctx.store.write() as conn:
            if not users.add(conn, name, role, password_hash):
                raise InvalidInput(f"{name} exists. To change a role or a password, remove the user first.")
            users.forget_attempts(conn, _digest(name))
        return User.model_validate({"name": name, "role": role})

    def all(self) -> list[User]:
        with self._ctx.store.read() as conn:
            return [User(**row) for row in users.everyone(conn)]

    def remove(self, name: str) -> None:
        """Their sessions end at once. What they decided keeps their name."""
        name = _folded(name)
        with self._ctx.store.write() as conn:
            if not (_NAME.fullmatch(name) and users.remove(conn, name)):
                raise NotFound(f"There is no user {name!r}. `handoff console user list` shows who there is.")

    def sign_in(self, name: str, password: str) -> str:
        """A new session's token. An unknown name is counted, hashed and refused like a wrong password."""
        name, now = _folded(name), system_clock()
        with self._ctx.store.write() as conn:
            # Counted first, so that guesses sent together cannot outrun the limit.
            attempt = users.count_attempt(conn, _digest(name), now, cutoff=now - ATTEMPT_WINDOW)
            stored = users.password_hash(conn, name) if _NAME.fullmatch(name) else None
        if attempt > MAX_ATTEMPTS:
            minutes = ATTEMPT_WINDOW // timedelta(minutes=1)
            raise InvalidInput(
                f"Too many attempts. Try again in {minutes} minutes.", code="too_many_attempts"
            )
        given = _hashed(password, stored.rpartition("$")[0] if stored else _fresh_recipe())
        with self._ctx.store.write() as conn:
            # Read again, because the user may have been removed during the hashing.
            if not (stored and hmac.compare_digest(given, users.password_hash(conn, name, lock=True) or "")):
                raise InvalidInput("That name and password do not match.", code="wrong_password")
            token = secrets.token_urlsafe(32)
            users.forget_attempts(conn, _digest(name))
            users.start_session(conn, _digest(token), name, now, now + SESSION_LENGTH)
        return token

    def signed_in(self, token: str) -> User | None:
        with self._ctx.store.read() as conn:
            row = users.signed_in(conn, _digest(token), system_clock())
        return None if row is None else User(**row)

    def sign_out(self, token: str) -> None:
        with self._ctx.store.write() as conn:
            users.end_session(conn, _digest(token))


def generate_password() -> str:
    return "-".join(secrets.token_hex(3) for _ in range(4))


def _folded(name: str) -> str:
    return unicodedata.normalize("NFKC", name).strip().lower()


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode(errors="replace")).hexdigest()


def _fresh_recipe() -> str:
    return "$".join(map(str, ("scrypt", *_COST, secrets.token_hex(16))))


def _hashed(password: str, recipe: str) -> str:
    _, n, r, p, salt = recipe.split("$")
    typed = unicodedata.normalize("NFKC", password).encode(errors="replace")
    with _hashing:
        key = hashlib.scrypt(typed, salt=bytes.fromhex(salt), n=int(n), r=int(r), p=int(p), dklen=32)
    return f"{recipe}${key.hex()}"
