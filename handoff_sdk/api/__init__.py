"""The gateway: an HTTP API through which an agent spends one key's budget with a token."""

from handoff_sdk.api.app import gateway_app

__all__ = ["gateway_app"]
