"""Registering the user's own checks, and finding them again when work is judged."""

import asyncio
import inspect
import logging
from collections.abc import Awaitable, Callable
from functools import partial
from typing import Any

from handoff_sdk.checks import Custom
from handoff_sdk.errors import InvalidInput, InvalidSettings
from handoff_sdk.judging.evidence import Evidence
from handoff_sdk.workflows.app import App
from handoff_sdk.workflows.context import Context

log = logging.getLogger("handoff_sdk")


def register(app: App, target: object) -> Any:
    """The decorator, whether it was given a name, nothing, or the function itself."""

    def add(function: Callable[..., object]) -> Callable[..., object]:
        name = target if isinstance(target, str) else getattr(function, "__name__", "")
        if not callable(function) or not name.strip():
            raise InvalidInput('A custom check is a function with a name: @client.custom_check("name").')
        app.checks[name.strip()] = function
        return function

    return add if target is None or isinstance(target, str) else add(target)  # type: ignore[arg-type]


def find(ctx: Context, spec: Custom) -> Callable[[Evidence], object] | None:
    try:
        ctx.app.load()
    except InvalidSettings as error:
        log.warning("No custom check can run: %s", ctx.quotable(error))
        return None
    if spec.name not in ctx.app.checks:
        advice = "Register it in your `app`" if ctx.settings.app else "Set `app` in the settings"
        log.warning("No custom check is registered as %r. %s.", ctx.quotable(spec.name), advice)
        return None
    return partial(_call, ctx.app, ctx.app.checks[spec.name], spec.timeout)


def _call(app: App, function: Callable[..., object], seconds: float, evidence: Evidence) -> object:
    result = function(evidence)
    if not inspect.isawaitable(result):
        return result
    if app.loop is not None and app.loop.is_running():
        return app.call(_cancelled_after, seconds, result)
    # In the check's own daemon thread: Python would wait at exit for the pool that `App.call` uses.
    return asyncio.run(_cancelled_after(seconds, result))


async def _cancelled_after(seconds: float, result: Awaitable[object]) -> object:
    return await asyncio.wait_for(result, seconds)
