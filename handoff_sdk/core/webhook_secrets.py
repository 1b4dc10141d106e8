"""Webhook secrets as people paste them."""

import re

#: A shorter key could be guessed. Standard Webhooks asks for 24 bytes, but other senders promise no length.
MIN_KEY_BYTES = 16

# Some senders show a key behind its signature's version, as in `v1,whsec_...`.
_VERSION = re.compile(r"(?<![^\s,])v\d+a?,\s*(?=wh(?:sec|pk|sk)_)")


def without_versions(secrets: str) -> str:
    return _VERSION.sub("", secrets)


def split_secrets(secrets: str) -> tuple[str, ...]:
    return tuple(without_versions(secrets).replace(",", " ").split())


def is_too_short(secret: str) -> bool:
    """Behind `whsec_` the key is in base64, where four characters make three bytes."""
    key = secret.removeprefix("whsec_")
    return (len(key) if key == secret else len(key.rstrip("=")) * 3 // 4) < MIN_KEY_BYTES
