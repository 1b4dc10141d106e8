"""Pages for finance and reviewers, rendered on the server."""

from handoff_sdk.console.app import console_app

__all__ = ["console_app"]
