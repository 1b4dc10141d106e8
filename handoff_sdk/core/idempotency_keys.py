"""The caller's name for an operation that moves money. Only its digest is stored."""

import hashlib

from handoff_sdk.errors import InvalidInput

MAX_IDEMPOTENCY_KEY_CHARS = 1000


def digest_of(idempotency_key: str) -> str:
    if (
        not isinstance(idempotency_key, str)
        or not 0 < len(idempotency_key.strip()) <= MAX_IDEMPOTENCY_KEY_CHARS
    ):
        raise InvalidInput(f"An idempotency key is a string of 1 to {MAX_IDEMPOTENCY_KEY_CHARS} characters.")
    return hashlib.sha256(idempotency_key.encode(errors="surrogatepass")).hexdigest()
