"""A simulated marketplace with its own books. It follows Taskpool's published terms, but not its API."""

from handoff_sdk.sandbox.clock import SandboxClock
from handoff_sdk.sandbox.faults import Faults
from handoff_sdk.sandbox.market import SandboxMarket
from handoff_sdk.sandbox.records import SandboxListing, SandboxSubmission

__all__ = ["Faults", "SandboxClock", "SandboxListing", "SandboxMarket", "SandboxSubmission"]
