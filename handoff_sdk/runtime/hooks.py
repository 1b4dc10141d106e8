"""The user's own code: outcome handlers and custom checks."""

import asyncio
import inspect
import threading
from collections.abc import Awaitable, Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any

from handoff_sdk.core.records import Outcome, PausedRun

Handler = Callable[[Outcome], object]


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
        self._loading = threading.RLock()
        self._is_loading = False

    @property
    def is_loaded(self) -> bool:
        return self.loader is None and not self._is_loading

    def load(self) -> None:
        """Raises `InvalidSettings` if the app cannot be loaded, and tries again when next called."""
        with self._loading:
            if (loader := self.loader) is None:
                return
            self._is_loading, self.loader, before = True, None, list(self.handlers)
            try:
                loader()
            except BaseException:
                # Half of the handlers must not take outcomes that all of them should have had.
                self.loader, self.handlers = loader, before
                raise
            finally:
                self._is_loading = False

    def call(self, function: Callable[..., object], *args: Any) -> object:
        """Run a function to its end, whether it is sync or async."""
        result = function(*args)
        if not inspect.isawaitable(result):
            return result
        if self.loop is not None and self.loop.is_running():
            return asyncio.run_coroutine_threadsafe(_awaited(result), self.loop).result()
        # In a thread of its own, since this one may be inside a loop already, as in a notebook.
        with ThreadPoolExecutor(1) as pool:
            return pool.submit(asyncio.run, _awaited(result)).result()


async def _awaited(result: Awaitable[object]) -> object:
    return await result
