"""Test an agent against a simulated marketplace."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from handoff_sdk.testing.sandbox import Sandbox
else:

    def __getattr__(name: str) -> object:
        # pytest imports this package in every run, for the plugin, so it loads nothing until asked.
        if name == "Sandbox":
            from handoff_sdk.testing.sandbox import Sandbox

            return Sandbox
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


__all__ = ["Sandbox"]
