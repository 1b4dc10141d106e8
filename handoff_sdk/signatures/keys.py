"""Signing keys, each parsed and prepared once."""

from base64 import b64decode
from binascii import b2a_base64
from collections.abc import Sequence
from hashlib import sha256
from hmac import compare_digest

from cryptography.exceptions import InvalidSignature
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey, Ed25519PublicKey
from cryptography.hazmat.primitives.hashes import SHA256
from cryptography.hazmat.primitives.hmac import HMAC

from handoff_sdk.core.webhook_secrets import MIN_KEY_BYTES, without_versions
from handoff_sdk.errors import InvalidSettings


class SharedKey:
    """HMAC-SHA256, which Standard Webhooks labels `v1`."""

    def __init__(self, secret: bytes) -> None:
        if len(secret) < MIN_KEY_BYTES:
            raise InvalidSettings(
                f"A webhook secret is too short: a key of under {MIN_KEY_BYTES} bytes could be guessed. "
                "Copy the whole secret from the sender."
            )
        self._keyed = HMAC(secret, SHA256())

    def digest(self, prefix: bytes, body: bytes) -> bytes:
        mac = self._keyed.copy()
        mac.update(prefix)
        mac.update(body)
        return mac.finalize()

    def sign(self, prefix: bytes, body: bytes) -> str:
        return "v1," + b2a_base64(self.digest(prefix, body), newline=False).decode()

    def signed_any(self, signatures: list[str], prefix: bytes, body: bytes) -> bool:
        expected = self.sign(prefix, body)
        for signature in signatures:  # noqa: SIM110 (a generator costs more than the comparison)
            if compare_digest(expected, signature):
                return True
        return False


class Ed25519Key:
    """`v1a` signs the content itself. `v2a` signs a hash of the endpoint's id and the content."""

    def __init__(self, key: Ed25519PublicKey | Ed25519PrivateKey, endpoint_id: str | None) -> None:
        self._private = key if isinstance(key, Ed25519PrivateKey) else None
        self._public = key.public_key() if isinstance(key, Ed25519PrivateKey) else key
        self._endpoint_id = endpoint_id
        # A receiver that names its endpoint must not accept a signature that any endpoint would.
        self._label = "v1a," if endpoint_id is None else "v2a,"

    def sign(self, prefix: bytes, body: bytes) -> str:
        if self._private is None:
            raise InvalidSettings("A public key (whpk_...) can only verify. Sign with whsk_... or whsec_...")
        signature = self._private.sign(self._message(prefix, body))
        return self._label + b2a_base64(signature, newline=False).decode()

    def signed_any(self, signatures: list[str], prefix: bytes, body: bytes) -> bool:
        message = self._message(prefix, body)
        for signature in signatures:
            if signature.startswith(self._label):
                try:
                    self._public.verify(b64decode(signature[len(self._label) :], validate=True), message)
                except (InvalidSignature, ValueError):
                    continue
                return True
        return False

    def _message(self, prefix: bytes, body: bytes) -> bytes:
        if self._endpoint_id is None:
            return prefix + body
        return sha256(f"{self._endpoint_id}.".encode() + prefix + body).digest()


def text_keys(secrets: str | Sequence[str]) -> list[SharedKey]:
    """For schemes that key HMAC-SHA256 with the secret as written."""
    listed = [secrets] if isinstance(secrets, str) else secrets
    if not listed or not all(isinstance(secret, str) and secret.strip() for secret in listed):
        raise InvalidSettings("A webhook secret is missing or blank, so no delivery could be verified.")
    return [SharedKey(secret.strip().encode()) for secret in listed]


def parse_key(secret: str, endpoint_id: str | None) -> SharedKey | Ed25519Key:
    try:
        kind, _, encoded = without_versions(secret.strip()).rpartition("_")
        raw = b64decode(encoded + "=" * (-len(encoded) % 4), validate=True)
        if raw and kind in ("whsec", ""):
            return SharedKey(raw)
        if kind == "whpk":
            return Ed25519Key(Ed25519PublicKey.from_public_bytes(raw), endpoint_id)
        # Some libraries append the public key to the 32-byte seed.
        if kind == "whsk" and len(raw) in (32, 64):
            return Ed25519Key(Ed25519PrivateKey.from_private_bytes(raw[:32]), endpoint_id)
    except (ValueError, TypeError, AttributeError):
        pass
    raise InvalidSettings(
        "A webhook secret must be text: whsec_ (shared), whpk_ (Ed25519, public) or whsk_ (Ed25519, "
        "private), followed by the key in base64."
    )
