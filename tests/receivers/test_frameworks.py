"""Each example takes the sandbox's deliveries through its real framework."""

import asyncio
import importlib.util
import sys
import threading
from functools import partial

import django
import httpx
import pytest
from django.conf import settings
from django.core.handlers.wsgi import WSGIHandler
from django.test import override_settings
from starlette.applications import Starlette

from handoff_sdk import AsyncHandoffClient
from handoff_sdk.signatures import MAX_BODY_BYTES
from tests.browser import serving
from tests.receivers.support import EXAMPLES, outcome_of
from tests.support import NOTE, packet

URL = "http://testserver/handoff/webhooks/sandbox"


def over_asgi(app, body, headers):
    async def send():
        async with httpx.AsyncClient(transport=httpx.ASGITransport(app)) as http:
            return await http.post(URL, content=body, headers=headers)

    return asyncio.run(send())


def over_wsgi(app, body, headers):
    with httpx.Client(transport=httpx.WSGITransport(app)) as http:
        return http.post(URL, content=body, headers=headers)


def load(name, monkeypatch):
    spec = importlib.util.spec_from_file_location(name, EXAMPLES / f"receivers/{name}.py")
    example = importlib.util.module_from_spec(spec)
    monkeypatch.setitem(sys.modules, name, example)
    spec.loader.exec_module(example)
    return example


@pytest.fixture(params=["fastapi_app", "flask_app", "django_urls"])
def deliver(request, box, monkeypatch):
    name = request.param
    example = load(name, monkeypatch)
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


def sweepers():
    return sum(thread.name == "handoff-sweeper" for thread in threading.enumerate())


def test_the_fastapi_example_judges_work_for_as_long_as_it_runs(box, photo, monkeypatch):
    example, before = load("fastapi_app", monkeypatch), sweepers()
    task = box.client.post(packet())
    box.submit(task.id, text=NOTE, files=[photo])
    with example.client, serving(example.app) as url, httpx.Client(trust_env=False) as http:
        for body, headers in box.webhooks():
            http.post(f"{url}/handoff/webhooks/sandbox", content=body, headers=headers).raise_for_status()
        assert outcome_of(box, task.id).status == "accepted"
        assert sweepers() == before + 1
    assert sweepers() == before


def test_the_receiver_alone_starts_no_sweeper(box):
    """`handoff serve` has its own, and a receiver may lack the credential and the custom checks."""
    before = sweepers()
    with serving(box.client.asgi_app()) as url:
        httpx.get(f"{url}/healthz", trust_env=False)
        assert sweepers() == before


def test_an_async_clients_handlers_run_on_the_servers_loop(box):
    box.client.cancel(box.client.post(packet()).id)

    async def serve():
        async with AsyncHandoffClient() as client:
            loops = asyncio.Queue()

            @client.on_outcome
            async def note(outcome):
                loops.put_nowait(asyncio.get_running_loop())

            app = Starlette(lifespan=client.lifespan)
            async with app.router.lifespan_context(app):
                assert await asyncio.wait_for(loops.get(), 20) is asyncio.get_running_loop()

    asyncio.run(serve())
