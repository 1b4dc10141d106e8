"""Every scheme names what a framework did to the body, whichever framework holds the headers."""

import hmac
import json
import time
from base64 import b64encode

import pytest
from django.http.request import HttpHeaders
from starlette.datastructures import Headers
from werkzeug.datastructures import EnvironHeaders

from handoff_sdk.errors import InvalidWebhook
from handoff_sdk.signatures import GetterDoneWebhooks, ProlificWebhooks, RentAHumanWebhooks, StandardWebhooks

SECRET = b64encode(bytes(range(24))).decode()
BODY = '{"id":"evt_1","note":"café"}'.encode()


def signed(scheme):
    if isinstance(scheme, StandardWebhooks):
        return scheme.sign("evt_1", BODY)
    if isinstance(scheme, ProlificWebhooks):
        now = str(int(time.time()))
        signature = b64encode(hmac.digest(SECRET.encode(), now.encode() + BODY, "sha256")).decode()
        return {"x-prolific-request-timestamp": now, "x-prolific-request-signature": signature}
    return scheme.sign(BODY)


@pytest.fixture(params=[StandardWebhooks, GetterDoneWebhooks, ProlificWebhooks, RentAHumanWebhooks])
def scheme(request):
    return request.param(SECRET)


@pytest.mark.parametrize("framework", [Headers, EnvironHeaders, HttpHeaders])
def test_the_cause_is_named(scheme, framework):
    if framework is Headers:
        headers = Headers(signed(scheme) | {"content-length": str(len(BODY))})
    else:
        environ = {f"HTTP_{name.upper().replace('-', '_')}": value for name, value in signed(scheme).items()}
        headers = framework(environ | {"CONTENT_LENGTH": str(len(BODY))})
    scheme.verify(BODY, headers)
    for body, cause in [
        (json.loads(BODY), "dict, so it has already been decoded or parsed"),
        (BODY.decode(), "str, so it has already been decoded or parsed"),
        (b"", "consumed"),
        (json.dumps(json.loads(BODY)).encode(), "Content-Length says 29, so it was re-encoded"),
        (BODY.decode().encode("latin-1"), "28 bytes but Content-Length says 29"),
        (BODY.replace(b"1", b"2"), "forged, or a framework or proxy re-encoded"),
    ]:
        with pytest.raises(InvalidWebhook, match=cause):
            scheme.verify(body, headers)


@pytest.mark.parametrize("length", ["", "1", "-1", "many", "9" * 5000], ids=lambda value: value[:4])
def test_the_stated_length_never_decides(scheme, length):
    headers = signed(scheme) | {"content-length": length}
    scheme.verify(BODY, headers)
    with pytest.raises(InvalidWebhook, match="No signature matches"):
        scheme.verify(BODY + b" ", headers)
