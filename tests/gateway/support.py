"""A real gateway on loopback, in front of a sandbox."""

import socket
import threading
from contextlib import ExitStack, contextmanager

import httpx
import uvicorn

from handoff_sdk import HandoffClient
from handoff_sdk.api import gateway_app


class Gateway:
    def __init__(self, box, url, stack):
        self.box, self.url, self._stack = box, url, stack

    def token(self, key="default", name="agent"):
        if key != "default":
            self.box.client.finance.set_caps(key, per_task_cap_pence=5000, monthly_cap_pence=20_000)
        return self.box.client.tokens.create(key, name=name)

    def client(self, key="default", token=None):
        return self._stack.enter_context(HandoffClient(url=self.url, token=(token or self.token(key)).token))

    def http(self, token=None):
        headers = {"Authorization": f"Bearer {token.token}"} if token else {}
        return self._stack.enter_context(
            httpx.Client(base_url=self.url, headers=headers, trust_env=False, timeout=60)
        )


@contextmanager
def running(box):
    config = uvicorn.Config(
        gateway_app(box.client), log_config=None, access_log=False, timeout_graceful_shutdown=1
    )
    server = uvicorn.Server(config)
    with socket.create_server(("127.0.0.1", 0)) as listener:
        listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        url = f"http://127.0.0.1:{listener.getsockname()[1]}"
        thread = threading.Thread(target=server.run, args=[[listener]], daemon=True)
        thread.start()
        try:
            with ExitStack() as stack:
                yield Gateway(box, url, stack)
        finally:
            server.should_exit = True
            thread.join()
