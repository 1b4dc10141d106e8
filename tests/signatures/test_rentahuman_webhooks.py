"""The t=…,v1=… scheme, against the `stripe` package as an independent signer and verifier."""

import secrets
from datetime import UTC, datetime

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from stripe import WebhookSignature

from handoff_sdk.errors import InvalidSettings, InvalidWebhook
from handoff_sdk.signatures import GetterDoneWebhooks, ProlificWebhooks, RentAHumanWebhooks

NOW = 1_800_000_000
SECRET = f"whsec_{secrets.token_hex(16)}"


def scheme(keys=SECRET):
    return RentAHumanWebhooks(keys, clock=lambda: datetime.fromtimestamp(NOW, UTC))


def signed(body="{}", secret=SECRET, at=NOW):
    return WebhookSignature.generate_signature_header(body, secret, at)


@settings(derandomize=True, deadline=None, max_examples=50)
@given(body=st.text(), age=st.integers(-300, 300))
def test_agrees_with_stripe_in_both_directions(body, age):
    scheme().verify(body.encode(), {"X-RentAHuman-Signature": signed(body, at=NOW - age)})
    assert scheme().sign(body.encode()) == {"x-rentahuman-signature": signed(body)}


def test_either_secret_of_a_rotation_is_enough():
    both = scheme([secrets.token_hex(16), SECRET])
    both.verify(b"{}", {"x-rentahuman-signature": signed()})
    assert WebhookSignature.verify_header(
        "{}", both.sign(b"{}")["x-rentahuman-signature"], SECRET, tolerance=None
    )


@pytest.mark.parametrize(
    ("value", "code"),
    [
        (signed("{ }"), "bad_signature"),
        (signed(secret="other"), "bad_signature"),
        (signed().replace(str(NOW), str(NOW + 1)), "bad_signature"),
        (signed(at=NOW - 301), "stale_timestamp"),
        (signed(at=NOW + 301), "stale_timestamp"),
        (signed(at=NOW - 301) + f",t={NOW}", "malformed_header"),
        (signed().replace("v1=", "v0="), "malformed_header"),
        (f"t={NOW},v1=é", "malformed_header"),
        ("", "missing_header"),
    ],
    ids=["body", "secret", "time", "old", "early", "two times", "v0", "not ascii", "missing"],
)
def test_refuses(value, code):
    with pytest.raises(InvalidWebhook) as caught:
        scheme().verify(b"{}", {"x-rentahuman-signature": value})
    assert caught.value.code == code


@pytest.mark.parametrize("keys", ["", " ", [], ["one", ""], None])
def test_a_blank_secret_is_refused(keys):
    with pytest.raises(InvalidSettings):
        scheme(keys)


@pytest.mark.parametrize("scheme", [GetterDoneWebhooks, ProlificWebhooks, RentAHumanWebhooks])
def test_the_text_keyed_schemes_take_the_same_settings(scheme):
    with pytest.raises(InvalidSettings, match="blank"):
        scheme(["made up" * 3, " \n"])
    with pytest.raises(InvalidWebhook, match="larger than 3 bytes"):
        scheme("made up" * 3, max_body_bytes=3).verify(b"four", {})
