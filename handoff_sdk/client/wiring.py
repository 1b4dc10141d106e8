"""From settings to the parts that the workflows use."""

from collections.abc import Callable, Mapping

from handoff_sdk.core.clock import Clock, system_clock
from handoff_sdk.core.marketplace import Marketplace
from handoff_sdk.core.settings import Settings
from handoff_sdk.sandbox import SandboxClock
from handoff_sdk.store.database import Store
from handoff_sdk.workflows.context import Context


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
