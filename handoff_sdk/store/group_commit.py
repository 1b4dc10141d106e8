"""Sharing one commit among the threads that are waiting to write."""

import threading
from collections.abc import Callable, Sequence
from concurrent.futures import Future
from typing import Generic, TypeVar

from sqlalchemy import Connection

from handoff_sdk.core import forking
from handoff_sdk.store.database import Store

_Item = TypeVar("_Item")
_Result = TypeVar("_Result")


class GroupCommit(Generic[_Item, _Result]):
    """Whatever arrives during one commit goes into the next, so a lone caller waits for nobody.

    `write_all` gives a result for each item, in order.
    """

    def __init__(
        self, store: Store, write_all: Callable[[Connection, Sequence[_Item]], Sequence[_Result]]
    ) -> None:
        self._store = store
        self._write_all = write_all
        self._reset()
        forking.reset_in_child(self, GroupCommit._reset)

    def _reset(self) -> None:
        self._changed = threading.Condition()
        self._waiting: dict[Future[_Result], _Item] = {}
        self._busy = False

    def write(self, item: _Item) -> _Result:
        """Returns only once the item is committed. If the transaction fails, all who shared it raise."""
        mine: Future[_Result] = Future()
        with self._changed:
            self._waiting[mine] = item
            self._changed.wait_for(lambda: mine.done() or not self._busy)
            if mine.done():
                return mine.result()
            group, self._waiting, self._busy = self._waiting, {}, True
        try:
            with self._store.write() as conn:
                results = dict(zip(group, self._write_all(conn, list(group.values())), strict=True))
        except BaseException as error:
            for future in group:
                future.set_exception(error)
        else:
            for future, result in results.items():
                future.set_result(result)
        finally:
            with self._changed:
                self._busy = False
                self._changed.notify_all()
        return mine.result()
