"""Each example takes the sandbox's deliveries through its real framework."""

import asyncio
import importlib.util
import sys
from functools import partial

import django
import httpx
import pytest
from django.conf import settings
from django.core.handlers.wsgi import WSGIHandler
from django.test import override_settings

from handoff_sdk.signatures import MAX_BODY_BYTES
from tests.receivers.support import EXAMPLES
from tests.support import packet

URL = "http://testserver/handoff/webhooks/sandbox"


def over_asgi(app, body, headers):
    async def send():
        async with httpx.AsyncClient(transport=httpx.ASGITransport(app)) as http:
            return await http.post(URL, content=body, headers=headers)

    return asyncio.run(send())


def over_wsgi(app, body, headers):
    with httpx.Client(transport=httpx.WSGITransport(app)) as http:
        return http.post(URL, content=body, headers=headers)


@pytest.fixture(params=["fastapi_app", "flask_app", "django_urls"])
def deliver(request, box, monkeypatch):
    name = request.param
    spec = importlib.util.spec_from_file_location(name, EXAMPLES / f"receivers/{name}.py")
    example = importlib.util.module_from_spec(spec)
    monkeypatch.setitem(sys.modules, name, example)
    spec.loader.exec_module(example)
    with example.client:
        if name != "django_urls":
            yield partial(over_asgi if name == "fastapi_app" else over_wsgi, example.app)
            return
        if not settings.configured:
            settings.configure(ALLOWED_HOSTS=["testserver"], LOGGING_CONFIG=None)
            django.setup()
        with override_settings(ROOT_URLCONF=name, MIDDLEWARE=["django.middleware.csrf.CsrfViewMiddleware"]):
            yield partial(over_wsgi, WSGIHandler())


@pytest.fixture
def delivery(box):
    box.submit(box.client.post(packet()).id, text="no")
    [delivery] = box.webhooks()
    return delivery


def test_a_delivery_is_stored_once(deliver, box, delivery):
    replies = [deliver(*delivery) for _ in range(2)]
    assert [(reply.status_code, reply.json()["duplicate"]) for reply in replies] == [
        (200, False),
        (200, True),
    ]
    assert box.client.receive_webhook("sandbox", *delivery).duplicate


def test_forged_and_oversized_deliveries_are_not_stored(deliver, delivery):
    body, headers = delivery
    forged = deliver(body + b" ", headers)
    assert (forged.status_code, forged.json()["code"]) == (401, "bad_signature")
    for size, status in [(MAX_BODY_BYTES, 401), (MAX_BODY_BYTES + 1, 413), (4_000_000, 413)]:
        assert deliver(body.ljust(size), headers).status_code == status
    assert deliver(body, {}).json()["code"] == "missing_header"
    assert deliver(body, headers).json()["duplicate"] is False
