"""From settings to the context that operations run in."""

import importlib
import pkgutil
import sys
from collections.abc import Callable, Mapping

from handoff_sdk.core.clock import Clock, system_clock
from handoff_sdk.core.marketplace import Marketplace
from handoff_sdk.core.settings import Settings
from handoff_sdk.errors import InvalidSettings
from handoff_sdk.runtime.context import Context
from handoff_sdk.sandbox import SandboxClock
from handoff_sdk.store.database import Store


def build_context(
    settings: Settings,
    *,
    marketplaces: Mapping[str, Marketplace],
    clock: Clock | None,
    sleep: Callable[[float], None],
) -> Context:
    if clock is None:
        # The sandbox's clock can be moved, so it is never used where real money could be at stake.
        adapters = {settings.marketplace_settings(name).adapter for name in settings.marketplace_names()}
        clock = SandboxClock(settings.home) if adapters == {"sandbox"} and not marketplaces else system_clock
    return Context(
        settings, Store(settings.database_url), clock=clock, sleep=sleep, marketplaces=marketplaces
    )


def load_app(client: object, ctx: Context) -> None:
    """Call the function that the `app` setting names. Its module may be beside the settings file."""
    name, source = ctx.settings.app or "", ctx.settings.source
    if source is not None and str(source.parent) not in sys.path:
        sys.path.append(str(source.parent))
    importlib.invalidate_caches()
    try:
        ctx.app.call(pkgutil.resolve_name(name), client)
    except Exception as error:
        cause = ctx.sanitize(f"{type(error).__name__}: {error}")
        raise InvalidSettings(
            f"Cannot load the app {name!r}, a function that takes the client. Until it loads, "
            f"outcomes wait and custom checks are unsure. {cause}",
            code="app_not_loaded",
        ) from None
