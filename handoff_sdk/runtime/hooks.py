"""The user's own code: outcome handlers and custom checks."""

import asyncio
import inspect
from collections.abc import Awaitable, Callable
from concurrent.futures import wait
from contextvars import ContextVar
from typing import Any

from handoff_sdk.core import forking
from handoff_sdk.core.records import Outcome, PausedRun
from handoff_sdk.core.threads import start_thread

Handler = Callable[[Outcome], object]

# Not a re-entrant lock: an async loader's own calls to the client arrive on other threads.
_being_loaded: ContextVar["App | None"] = ContextVar("handoff_sdk_loading", default=None)


class App:
    def __init__(self) -> None:
        #: Each with the key whose outcomes it takes, or None for every key.
        self.handlers: list[tuple[Handler, str | None]] = []
        #: By name, each with whether it takes a run's answers only all together.
        self.resumers: dict[str, tuple[Callable[[PausedRun], object], bool]] = {}
        self.checks: dict[str, Callable[..., object]] = {}
        #: Registers whatever the `app` setting names. It is run on first need, which finance never has.
        self.loader: Callable[[], None] | None = None
        #: The async client's loop, on which its user's coroutines belong.
        self.loop: asyncio.AbstractEventLoop | None = None
        self._loading = forking.Lock()
        forking.reset_in_child(self, App._forget_loop)

    @property
    def is_loaded(self) -> bool:
        return self.loader is None

    def load(self) -> None:
        """Raises `InvalidSettings` if the app cannot be loaded, and tries again when next called."""
        if self.loader is None or _being_loaded.get() is self:
            return
        with forking.delaying_forks(), self._loading:
            if self.loader is None:
                return
            before, token = list(self.handlers), _being_loaded.set(self)
            try:
                self.loader()
                self.loader = None
            except BaseException:
                # Half of the handlers must not take outcomes that all of them should have had.
                self.handlers = before
                raise
            finally:
                _being_loaded.reset(token)

    def use_running_loop(self) -> None:
        """A loop keeps the job while it runs, so that a handler's short-lived one cannot take it."""
        if self.loop is None or not self.loop.is_running():
            self.loop = asyncio.get_running_loop()

    def call(self, function: Callable[..., object], *args: Any) -> object:
        """Run a function to its end, whether it is sync or async."""
        result = function(*args)
        if not inspect.isawaitable(result):
            return result
        loop = self.loop
        if loop is None or not loop.is_running():
            # In a thread of its own, since this one may be inside a loop already, as in a notebook.
            return start_thread(lambda: asyncio.run(_awaited(result)), daemon=True).result()
        running = asyncio.run_coroutine_threadsafe(_awaited(result), loop)
        while not wait([running], timeout=1).done and not running.cancelled():
            if loop.is_closed():
                raise RuntimeError("The event loop was closed before the function returned.")
        return running.result()

    def _forget_loop(self) -> None:
        """In a child it still says that it is running, and never will."""
        self.loop = None


async def _awaited(result: Awaitable[object]) -> object:
    return await result
