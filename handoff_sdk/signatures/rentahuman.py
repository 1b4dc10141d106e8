"""RentAHuman's `t=<seconds>,v1=<hex>` scheme, which is Stripe's under another header."""

from collections.abc import Mapping, Sequence
from datetime import timedelta
from hmac import compare_digest

from handoff_sdk.core.clock import Clock, system_clock
from handoff_sdk.errors import InvalidWebhook
from handoff_sdk.signatures.delivery import (
    MAX_BODY_BYTES,
    check_recent,
    header,
    mismatch,
    raw_body,
    tolerance_seconds,
)
from handoff_sdk.signatures.keys import SharedKey, text_keys

_HEADER = "x-rentahuman-signature"


class RentAHumanWebhooks:
    """HMAC-SHA256 of `<t>.<body>`, keyed with the secret as written. It may be shared between threads.

    `secrets` is one key or, during a rotation, several.
    """

    def __init__(
        self,
        secrets: str | Sequence[str],
        *,
        tolerance: timedelta = timedelta(minutes=5),
        max_body_bytes: int = MAX_BODY_BYTES,
        clock: Clock = system_clock,
    ) -> None:
        self._keys = text_keys(secrets)
        self._tolerance_seconds = tolerance_seconds(tolerance)
        self._max_body_bytes = max_body_bytes
        self._clock = clock

    def verify(self, body: bytes, headers: Mapping[str, str]) -> None:
        """Raise `InvalidWebhook` unless the delivery is genuine and recent."""
        body = raw_body(body, self._max_body_bytes)
        timestamps, signatures = [], []
        for item in header(headers, _HEADER).split(","):
            label, _, value = item.strip().partition("=")
            if label == "v1":
                signatures.append(value)
            elif label == "t":
                timestamps.append(value)
        if len(timestamps) != 1 or not signatures:
            raise InvalidWebhook(
                f"The {_HEADER} header must read t=<seconds>,v1=<hex>.", code="malformed_header"
            )
        for key in self._keys:
            expected = _digest(key, timestamps[0], body)
            for signature in signatures:
                if compare_digest(expected, signature):
                    # Checked second, so that "stale" is only ever said of a genuine delivery.
                    check_recent(timestamps[0], self._clock(), self._tolerance_seconds)
                    return
        raise mismatch(body, headers)

    def sign(self, body: bytes) -> dict[str, str]:
        """The header for delivering `body` now, with one signature for each secret."""
        timestamp = str(int(self._clock().timestamp()))
        signatures = ",".join(f"v1={_digest(key, timestamp, body)}" for key in self._keys)
        return {_HEADER: f"t={timestamp},{signatures}"}


def _digest(key: SharedKey, timestamp: str, body: bytes) -> str:
    return key.digest(f"{timestamp}.".encode(), body).hex()
