"""Review items that can be answered."""

import asyncio
import getpass
from typing import Self

from pydantic import PrivateAttr

from handoff_sdk.core.records import Decision, ReviewItem
from handoff_sdk.runtime.context import Context
from handoff_sdk.tasks import reviews


class _Answerable(ReviewItem):
    _ctx: Context = PrivateAttr()

    @classmethod
    def _of(cls, item: ReviewItem, ctx: Context) -> Self:
        review = cls.model_construct(**dict(item))
        review._ctx = ctx
        return review

    def _decide(self, decision: Decision, reason: str, by: str | None, action: object = None) -> None:
        reviews.decide(self._ctx, self, decision, reason, reviewer=by or current_user(), action=action)

    def _open(self, by: str | None) -> None:
        reviews.mark_opened(self._ctx, self, reviewer=by or current_user())


class Review(_Answerable):
    """Answering twice the same way is harmless; the other way raises `WrongState`."""

    def open(self, *, by: str | None = None) -> None:
        """Note that a person has started on it, for the report of their time."""
        self._open(by)

    def accept(self, reason: str = "", *, action: object = None, by: str | None = None) -> None:
        """For an in-house handoff, `reason` is the answer, and `action` replaces the suggested one."""
        self._decide("accepted", reason, by, action)

    def reject(self, reason: str, *, by: str | None = None) -> None:
        """The worker reads `reason`, after redaction."""
        self._decide("rejected", reason, by)


class AsyncReview(_Answerable):
    async def open(self, *, by: str | None = None) -> None:
        await asyncio.to_thread(self._open, by)

    async def accept(self, reason: str = "", *, action: object = None, by: str | None = None) -> None:
        await asyncio.to_thread(self._decide, "accepted", reason, by, action)

    async def reject(self, reason: str, *, by: str | None = None) -> None:
        await asyncio.to_thread(self._decide, "rejected", reason, by)


def current_user() -> str:
    try:
        return getpass.getuser()
    except (KeyError, OSError):
        # A container may run under a user id that has no name.
        return "unknown"
