"""Standard Webhooks, checked against the reference package and against hostile deliveries."""

import os
from base64 import b64encode
from datetime import UTC, datetime, timedelta

import pytest
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey
from hypothesis import given, settings
from hypothesis import strategies as st
from standardwebhooks import webhooks as reference

from handoff_sdk.errors import InvalidSettings, InvalidWebhook
from handoff_sdk.signatures import MAX_BODY_BYTES, StandardWebhooks


def key(prefix, raw=None):
    return f"{prefix}_{b64encode(os.urandom(32) if raw is None else raw).decode()}"


NOW = datetime(2027, 3, 1, tzinfo=UTC)
BODY = '{"note": "café"}'.encode()
SECRET = key("whsec")
PAIR = Ed25519PrivateKey.generate()
PRIVATE = key("whsk", PAIR.private_bytes_raw())
PUBLIC = key("whpk", PAIR.public_key().public_bytes_raw())
needs_v2a = pytest.mark.skipif(
    not hasattr(reference, "WebhookAsymmetric"), reason="needs standardwebhooks 1.4"
)


def scheme(secrets=SECRET, at=NOW, **options):
    return StandardWebhooks(secrets, clock=lambda: at, **options)


def headers_with(signature):
    return {
        "webhook-id": "evt_1",
        "webhook-timestamp": f"{NOW.timestamp():.0f}",
        "webhook-signature": signature,
    }


def refusal(verifier, body, headers):
    with pytest.raises(InvalidWebhook) as caught:
        verifier.verify(body, headers)
    return caught.value


SIGNED = scheme().sign("evt_1", BODY)


def test_hmac_agrees_with_the_reference_both_ways():
    theirs = reference.Webhook(SECRET)
    assert scheme().verify(BODY, headers_with(theirs.sign("evt_1", NOW, BODY.decode()))) == "evt_1"
    assert theirs.verify(BODY, StandardWebhooks(SECRET).sign("evt_1", BODY)) == {"note": "café"}


@needs_v2a
def test_v2a_agrees_with_the_reference_both_ways():
    signature = reference.WebhookAsymmetricSigner(PRIVATE).sign("ep_1", "evt_1", NOW, BODY)
    assert scheme(PUBLIC, endpoint_id="ep_1").verify(BODY, headers_with(signature)) == "evt_1"
    ours = StandardWebhooks(PRIVATE, endpoint_id="ep_1").sign("evt_1", BODY)
    assert reference.WebhookAsymmetric("ep_1", [PUBLIC]).verify(BODY, ours) == {"note": "café"}


def test_v2a_is_bound_to_its_endpoint():
    headers = scheme(PRIVATE, endpoint_id="ep_1").sign("evt_1", BODY)
    assert refusal(scheme(PUBLIC, endpoint_id="ep_2"), BODY, headers).code == "bad_signature"
    assert "endpoint_id" in refusal(scheme(PUBLIC), BODY, headers).message
    unbound = scheme(PRIVATE).sign("evt_1", BODY)
    assert refusal(scheme(PUBLIC, endpoint_id="ep_1"), BODY, unbound).code == "bad_signature"


def test_v1a_signs_the_content_itself():
    signature = PAIR.sign(b"evt_1.%d.%s" % (NOW.timestamp(), BODY))
    headers = headers_with(f"v1a,{b64encode(signature).decode()}")
    assert scheme(PUBLIC).verify(BODY, headers) == "evt_1"
    assert scheme(PRIVATE).sign("evt_1", BODY) == headers


def test_a_public_key_is_not_a_shared_secret():
    forged = scheme(PUBLIC.replace("whpk", "whsec", 1)).sign("evt_1", BODY)
    assert refusal(scheme(PUBLIC), BODY, forged).code == "bad_signature"
    with pytest.raises(InvalidSettings, match="only verify"):
        scheme(PUBLIC).sign("evt_1", BODY)


@pytest.mark.parametrize(("signer", "verifier"), [(SECRET, SECRET), (PRIVATE, PUBLIC)], ids=["v1", "v1a"])
def test_the_body_the_id_and_the_time_are_all_signed(signer, verifier):
    headers = scheme(signer).sign("evt_1", BODY)
    for body, change in [
        (BODY + b" ", {}),
        (BODY, {"webhook-id": "evt_2"}),
        (BODY, {"webhook-timestamp": str(int(NOW.timestamp()) + 1)}),
    ]:
        error = refusal(scheme(verifier), body, headers | change)
        assert error.code == "bad_signature"
        assert "re-encoded" in error.message


def test_either_side_can_rotate_first():
    new = key("whsec")
    assert scheme([new, PUBLIC, SECRET]).verify(BODY, SIGNED) == "evt_1"
    assert scheme().verify(BODY, scheme([new, PRIVATE, SECRET]).sign("evt_1", BODY)) == "evt_1"
    assert refusal(scheme(new), BODY, SIGNED).code == "bad_signature"


@pytest.mark.parametrize("direction", [1, -1])
def test_the_window_runs_both_ways(direction):
    assert scheme(at=NOW + direction * timedelta(seconds=300)).verify(BODY, SIGNED) == "evt_1"
    late = NOW + direction * timedelta(seconds=301)
    assert refusal(scheme(at=late), BODY, SIGNED).code == "stale_timestamp"
    assert scheme(at=late, tolerance=timedelta(hours=1)).verify(BODY, SIGNED) == "evt_1"


@pytest.mark.parametrize("timestamp", ["nan", "1e9", "-1", "9" * 400], ids=lambda value: value[:4])
def test_a_signed_timestamp_must_still_be_a_number(timestamp):
    signature = b64encode(PAIR.sign(f"evt_1.{timestamp}.".encode() + BODY)).decode()
    headers = headers_with(f"v1a,{signature}") | {"webhook-timestamp": timestamp}
    assert refusal(scheme(PUBLIC), BODY, headers).code == "malformed_header"


@pytest.mark.parametrize("respell", [str.upper, str.title, str.encode])
def test_header_names_in_any_form(respell):
    assert scheme().verify(BODY, {respell(name): value for name, value in SIGNED.items()}) == "evt_1"


@pytest.mark.parametrize("name", SIGNED)
def test_a_missing_header_is_named(name):
    error = refusal(scheme(), BODY, {other: value for other, value in SIGNED.items() if other != name})
    assert (error.code, error.header) == ("missing_header", name)


@pytest.mark.parametrize("body", [BODY.decode(), {"note": "café"}, None, 5])
def test_a_body_that_is_not_bytes_names_the_cause(body):
    error = refusal(scheme(), body, SIGNED)
    assert error.code == "body_not_raw"
    assert type(body).__name__ in error.message


def test_any_bytes_verify_up_to_the_limit():
    body = b"\xff" * MAX_BODY_BYTES
    assert scheme().verify(bytearray(body), scheme().sign("evt_1", body)) == "evt_1"
    assert refusal(scheme(), body + b"!", scheme().sign("evt_1", body + b"!")).code == "body_too_large"


ODD = st.one_of(
    st.none(),
    st.integers(),
    st.sampled_from(["", " ", "\0", "\udcff", "é", "²", "a\r\nb", "1" * 5000]),
    st.binary(),
    st.lists(st.binary()),
    st.builds("{},{}".format, st.sampled_from(["v1", "v1a", "v2a"]), st.text("Aa=+/, ")),
)


@settings(derandomize=True, deadline=None, database=None, max_examples=150)
@given(headers=ODD | st.dictionaries(st.sampled_from([*SIGNED, 1]), ODD).map(headers_with("v1,").__or__))
def test_odd_headers_raise_only_invalid_webhook(headers):
    refusal(scheme([SECRET, PUBLIC]), BODY, headers)


@pytest.mark.parametrize(
    "secrets", ["", [], [""], [None], "whsec_", "not base64!", key("whpk", b"short"), b"x"]
)
def test_an_unusable_secret_is_refused_at_once(secrets):
    with pytest.raises(InvalidSettings):
        StandardWebhooks(secrets)


def test_a_secret_survives_being_pasted():
    for pasted in (f" {SECRET}\r\n", SECRET.rstrip("="), SECRET.removeprefix("whsec_")):
        assert scheme(pasted).verify(BODY, SIGNED) == "evt_1"
