"""GetterDone's scheme: `sha256=` and the hex HMAC-SHA256 of the raw body."""

from collections.abc import Mapping, Sequence
from hmac import compare_digest

from handoff_sdk.signatures.delivery import MAX_BODY_BYTES, header, mismatch, raw_body
from handoff_sdk.signatures.keys import SharedKey, text_keys

_HEADER = "x-getterdone-signature"


class GetterDoneWebhooks:
    """Verifies and signs deliveries, with one secret or, during a rotation, several.

    No time is signed, so a replay verifies for ever. Remember each body's `eventId` and drop repeats.
    """

    def __init__(self, secrets: str | Sequence[str], *, max_body_bytes: int = MAX_BODY_BYTES) -> None:
        self._keys = text_keys(secrets)
        self._max_body_bytes = max_body_bytes

    def verify(self, body: bytes, headers: Mapping[str, str]) -> None:
        """Raise `InvalidWebhook` unless one of the secrets signed exactly these bytes."""
        body = raw_body(body, self._max_body_bytes)
        given = header(headers, _HEADER)
        if not any(compare_digest(_signature(key, body), given) for key in self._keys):
            raise mismatch(body, headers)

    def sign(self, body: bytes) -> dict[str, str]:
        """The header for delivering `body`, signed with the first secret."""
        return {_HEADER: _signature(self._keys[0], body)}


def _signature(key: SharedKey, body: bytes) -> str:
    return "sha256=" + key.digest(b"", body).hex()
