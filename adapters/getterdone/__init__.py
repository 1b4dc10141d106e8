"""GetterDone: errands and remote work, paid in US dollars."""

from handoff_sdk.adapters.getterdone.adapter import GetterDone

__all__ = ["GetterDone"]
