"""Blocking calls from asyncio. The loop's default executor is left free, since DNS look-ups need it."""

import asyncio
import contextvars
import threading
from collections.abc import Callable
from concurrent.futures import Future
from contextlib import nullcontext
from functools import partial
from typing import ParamSpec, TypeVar
from weakref import WeakValueDictionary

P = ParamSpec("P")
R = TypeVar("R")

#: Calls that one loop runs at once. A slow call gives up its slot, so that it holds up no other for long.
_SLOTS, _SLOT_SECONDS = 16, 2.0

_slots: WeakValueDictionary[asyncio.AbstractEventLoop, asyncio.Semaphore] = WeakValueDictionary()
_is_nested = contextvars.ContextVar("handoff_sdk_nested_call", default=False)


def start_thread(work: Callable[[], R], *, daemon: bool | None = None) -> Future[R]:
    """Run `work` in a new thread, with a copy of the caller's context variables."""
    result: Future[R] = Future()
    result.set_running_or_notify_cancel()

    def run() -> None:
        _is_nested.set(True)
        try:
            result.set_result(work())
        except BaseException as error:
            result.set_exception(error)

    context = contextvars.copy_context()
    threading.Thread(target=context.run, args=[run], name="handoff-call", daemon=daemon).start()
    return result


async def to_thread(function: Callable[P, R], /, *args: P.args, **kwargs: P.kwargs) -> R:
    """As `asyncio.to_thread`, in a thread of its own."""
    slots = _slots.setdefault(asyncio.get_running_loop(), asyncio.Semaphore(_SLOTS))
    # A check that calls the client must not queue behind the calls that are waiting for checks.
    async with nullcontext() if _is_nested.get() else slots:
        result = asyncio.wrap_future(start_thread(partial(function, *args, **kwargs)))
        try:
            await asyncio.wait([result], timeout=_SLOT_SECONDS)
        except asyncio.CancelledError:
            result.cancel()
            raise
    return await result
