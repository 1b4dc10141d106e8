"""`client.users`: the named people who may sign in to the console."""

from handoff_sdk.admin import users
from handoff_sdk.core.records import User
from handoff_sdk.runtime.context import Context


class Users:
    def __init__(self, ctx: Context) -> None:
        self._ctx = ctx

    def add(self, name: str, *, role: str, password: str) -> User:
        return users.add(self._ctx.store, name, role, password)

    def all(self) -> list[User]:
        return users.everyone(self._ctx.store)

    def remove(self, name: str) -> None:
        """Their sessions end at once. What they decided keeps their name."""
        users.remove(self._ctx.store, name)

    # Sessions are for the console alone.

    def sign_in(self, name: str, password: str) -> str:
        return users.sign_in(self._ctx.store, name, password)

    def signed_in(self, token: str) -> User | None:
        return users.signed_in(self._ctx.store, token)

    def sign_out(self, token: str) -> None:
        users.sign_out(self._ctx.store, token)
