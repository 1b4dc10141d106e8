"""What the gateway and its clients agree on, and the clients' connection."""

import os

from handoff_sdk.errors import InvalidSettings

#: Lets a redactor or a secret scanner know a token on sight.
TOKEN_PREFIX = "hsdk_"
#: In a refusal, the name of the exception that a local client would have raised.
ERROR_HEADER = "Handoff-Error"
#: In a request, the key that the client expects its token to spend, percent-encoded.
KEY_HEADER = "Handoff-Key"
MAX_WAIT_SECONDS = 60


def refuse_unused_token(token: str | None) -> None:
    """Call this before opening a store, which a token's holder would take for the gateway's."""
    if token or os.environ.get("HANDOFF_TOKEN", "").strip().startswith(TOKEN_PREFIX):
        raise InvalidSettings("There is a token but no gateway. Set HANDOFF_URL, or unset HANDOFF_TOKEN.")
