"""Prolific: online judgement, in pounds."""

from handoff_sdk.adapters.prolific.adapter import Prolific

__all__ = ["Prolific"]
