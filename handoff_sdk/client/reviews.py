"""Review items that can be answered."""

import asyncio
import getpass
from typing import Self

from pydantic import PrivateAttr

from handoff_sdk.core.records import Decision, ReviewItem
from handoff_sdk.workflows import reviewing
from handoff_sdk.workflows.context import Context


class _Answerable(ReviewItem):
    _ctx: Context = PrivateAttr()

    @classmethod
    def of(cls, item: ReviewItem, ctx: Context) -> Self:
        review = cls.model_construct(**dict(item))
        review._ctx = ctx
        return review

    def _decide(self, decision: Decision, reason: str, by: str | None) -> None:
        reviewing.decide(self._ctx, self, decision, reason, reviewer=by or current_user())


class Review(_Answerable):
    """Answering twice the same way is harmless; the other way raises `WrongState`."""

    def accept(self, reason: str = "", *, by: str | None = None) -> None:
        self._decide("accepted", reason, by)

    def reject(self, reason: str, *, by: str | None = None) -> None:
        """The worker reads `reason`, after redaction."""
        self._decide("rejected", reason, by)


class AsyncReview(_Answerable):
    async def accept(self, reason: str = "", *, by: str | None = None) -> None:
        await asyncio.to_thread(self._decide, "accepted", reason, by)

    async def reject(self, reason: str, *, by: str | None = None) -> None:
        await asyncio.to_thread(self._decide, "rejected", reason, by)


def current_user() -> str:
    try:
        return getpass.getuser()
    except (KeyError, OSError):
        # A container may run under a user id that has no name.
        return "unknown"
