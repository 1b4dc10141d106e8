"""Running a web app until it is told to stop."""

import signal
import socket
from typing import TYPE_CHECKING

from handoff_sdk.errors import HandoffError

if TYPE_CHECKING:
    from collections.abc import Callable

    from starlette.types import ASGIApp

LOOPBACK = "127.0.0.1"
_GRACE_SECONDS = 10


def serve_until_stopped(app: "ASGIApp", host: str, port: int, announce: "Callable[[str], None]") -> None:
    """`announce` is given the URL once the port takes connections."""
    import uvicorn

    # There is no access log, because a query string may hold a secret.
    server = uvicorn.Server(
        uvicorn.Config(app, log_config=None, access_log=False, timeout_graceful_shutdown=_GRACE_SECONDS)
    )
    family, url_host = (socket.AF_INET6, f"[{host}]") if ":" in host else (socket.AF_INET, host)
    try:
        listener = socket.create_server((host, port), family=family)
    except OSError as error:
        raise HandoffError(f"Cannot listen on {url_host}:{port}: {error}", code="cannot_listen") from None

    # uvicorn raises the signal again once it has stopped, which by default would skip our own clean-up.
    before = {number: signal.signal(number, server.handle_exit) for number in (signal.SIGINT, signal.SIGTERM)}
    try:
        with listener:
            announce(f"http://{url_host}:{listener.getsockname()[1]}")
            server.run([listener])
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)
