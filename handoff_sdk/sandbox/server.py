"""The sandbox on a port: its API, its public job board and its webhooks."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, nullcontext

import httpx
from jinja2 import Environment, PackageLoader, StrictUndefined
from starlette.applications import Starlette
from starlette.concurrency import run_in_threadpool
from starlette.requests import Request
from starlette.responses import HTMLResponse, PlainTextResponse, Response
from starlette.routing import Route

from handoff_sdk.core.money import format_pence
from handoff_sdk.errors import HandoffError
from handoff_sdk.sandbox.api import SandboxApi, error_response
from handoff_sdk.sandbox.market import SandboxMarket
from handoff_sdk.sandbox.terms import NOTICE
from handoff_sdk.sandbox.webhook_sender import WebhookSender

__all__ = ["create_app"]

MAX_REQUEST_BYTES = 4 * 1024 * 1024
MAX_LISTINGS_SHOWN = 200

_PAGE_HEADERS = {"Content-Security-Policy": "default-src 'none'; style-src 'unsafe-inline'"}


def create_app(market: SandboxMarket, *, webhook_url: str | None = None) -> Starlette:
    """An ASGI app over `market`. With `webhook_url`, events are delivered there while the app runs."""
    api = SandboxApi(market)
    webhook_sender = WebhookSender(market, webhook_url) if webhook_url else None
    pages = Environment(
        loader=PackageLoader("handoff_sdk.sandbox", "."), autoescape=True, undefined=StrictUndefined
    )
    template = pages.get_template("board.html", globals={"notice": NOTICE, "format_pence": format_pence})

    def board(_request: Request) -> Response:
        try:
            listings = market.listings()
        except HandoffError as error:
            return PlainTextResponse(error.message, 503)
        listings.reverse()  # Newest first, with the open ones on top.
        listings.sort(key=lambda listing: listing.status != "open")
        page = template.render(listings=listings[:MAX_LISTINGS_SHOWN], total=len(listings))
        return HTMLResponse(page, headers=_PAGE_HEADERS)

    async def call_api(request: Request) -> Response:
        response = await _forward(request, api)
        return Response(response.content, response.status_code, response.headers)

    @asynccontextmanager
    async def lifespan(_app: Starlette) -> AsyncIterator[None]:
        with webhook_sender.running() if webhook_sender else nullcontext():
            yield

    routes = [Route("/", board), Route("/api/{route:path}", call_api, methods=["GET", "POST"])]
    return Starlette(routes=routes, lifespan=lifespan)


async def _forward(request: Request, api: SandboxApi) -> httpx.Response:
    body = bytearray()
    async for chunk in request.stream():
        body += chunk
        if len(body) > MAX_REQUEST_BYTES:
            return error_response(413, "too_large", f"The body is larger than {MAX_REQUEST_BYTES:,} bytes.")
    try:
        url = httpx.URL(path=f"/api/{request.path_params['route']}", params=dict(request.query_params))
        forwarded = httpx.Request(request.method, url, headers=request.headers.raw, content=bytes(body))
        return await run_in_threadpool(api.handle_request, forwarded)
    except httpx.InvalidURL:
        return error_response(404, "no_route", "The sandbox has no such route.")
    # An ASGI app cannot drop a connection, so it answers these faults as a gateway in front of it would.
    except httpx.ConnectError as error:
        return error_response(502, "injected_fault", str(error))
    except httpx.ReadTimeout as error:
        return error_response(504, "injected_fault", str(error))
