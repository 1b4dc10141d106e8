"""`client.users`: the named people who may sign in to the console."""

from handoff_sdk.core.records import User
from handoff_sdk.workflows import accounts
from handoff_sdk.workflows.context import Context


class Users:
    def __init__(self, ctx: Context) -> None:
        self._ctx = ctx

    def add(self, name: str, *, role: str, password: str) -> User:
        return accounts.add(self._ctx.store, name, role, password)

    def all(self) -> list[User]:
        return accounts.everyone(self._ctx.store)

    def remove(self, name: str) -> None:
        """Their sessions end at once. What they decided keeps their name."""
        accounts.remove(self._ctx.store, name)

    # Sessions are for the console alone.

    def sign_in(self, name: str, password: str) -> str:
        return accounts.sign_in(self._ctx.store, name, password)

    def signed_in(self, token: str) -> User | None:
        return accounts.signed_in(self._ctx.store, token)

    def sign_out(self, token: str) -> None:
        accounts.sign_out(self._ctx.store, token)
