"""The sandbox under uvicorn on a real port."""

import queue
import socket
import threading
from contextlib import closing, contextmanager

import httpx
import pytest
import uvicorn
from starlette.applications import Starlette
from starlette.responses import Response
from starlette.routing import Route

from handoff_sdk.adapters.sandbox import SandboxAdapter
from handoff_sdk.errors import InvalidSettings
from handoff_sdk.sandbox.server import MAX_REQUEST_BYTES, create_app
from tests.sandbox.conftest import account, listing


@contextmanager
def serving(app):
    server = uvicorn.Server(uvicorn.Config(app, log_config=None, ws="none"))
    with socket.create_server(("127.0.0.1", 0)) as listener:
        thread = threading.Thread(target=server.run, args=([listener],))
        thread.start()
        try:
            yield f"http://127.0.0.1:{listener.getsockname()[1]}"
        finally:
            server.should_exit = True
            thread.join()


def test_a_task_runs_over_a_port_and_a_failed_delivery_is_retried(tmp_path, market):
    deliveries, statuses = queue.Queue(), iter([503])

    async def receive(request):
        deliveries.put((await request.body(), request.headers))
        return Response(status_code=next(statuses, 204))

    with (
        serving(Starlette(routes=[Route("/hook", receive, methods=["POST"])])) as receiver,
        serving(create_app(market, webhook_url=f"{receiver}/hook")) as url,
        closing(SandboxAdapter(account(tmp_path, url=url))) as adapter,
    ):
        assert adapter.market is None
        market.faults.disconnect("create")
        market.faults.lose_reply("create")
        listing_id = adapter.create(listing())
        assert adapter.find("task_1") == listing_id
        market.submit("task_1", files=[("sign.jpg", b"\xff\xd8")])
        first, second = (adapter.verify_webhook(*deliveries.get(timeout=30)) for _ in range(2))
        assert (first, first.listing_id) == (second, listing_id)
        (work,) = adapter.read(listing_id).submissions
        assert adapter.download(work.files[0], max_bytes=2) == b"\xff\xd8"
        adapter.accept(listing_id, work.id)
    assert [each.charged_pence for each in market.listings()] == [715]


def test_the_board_shows_listings_as_text_and_no_ones_work(adapter, market):
    adapter.create(listing(title="<script>1</script>", description="{{ 7 * 7 }} <b>"))
    market.submit("task_1", text="A private answer")
    with serving(create_app(market)) as url:
        page = httpx.get(url).text
    for shown in ("&lt;script&gt;", "{{ 7 * 7 }} &lt;b&gt;", "£6.50", "simulation, not Taskpool"):
        assert shown in page
    assert "<script>" not in page
    assert "A private answer" not in page


def test_bad_requests_are_answered_with_their_cause(market):
    with serving(create_app(market)) as url, httpx.Client(base_url=url) as http:
        assert http.post("/api/listings").status_code == 401
        http.headers["Sandbox-Account"] = "tests"
        assert http.post("/api/listings", content=b"\xff").status_code == 422
        assert http.post("/api/listings", content=bytes(MAX_REQUEST_BYTES + 1)).status_code == 413
        for path in ("/api/other", "/api/listings/%00", "/api/listings/%3F%ff", "/api/submissions/x/files/0"):
            assert http.get(path).status_code == 404
    assert market.listings() == []


def test_a_bad_webhook_url_is_refused_before_serving(market):
    with pytest.raises(InvalidSettings, match="http://"):
        create_app(market, webhook_url="receiver.test/hook")
