"""RentAHuman: errands paid in US dollars. Experimental, because most of its replies are undocumented."""

from handoff_sdk.adapters.rentahuman.adapter import RentAHuman

__all__ = ["RentAHuman"]
