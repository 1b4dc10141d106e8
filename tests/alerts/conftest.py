import json
import threading
from contextlib import ExitStack, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from secrets import token_hex

import pytest


class Hook(ThreadingHTTPServer):
    """What Apprise's json:// channel posts to."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.token = token_hex(8)
        self.url = f"json://127.0.0.1:{self.server_port}/{self.token}"
        self.status = 200
        self.requests = 0
        self.heard = []
        self.answering = threading.Event()
        self.answering.set()


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        hook = self.server
        message = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        hook.requests += 1
        hook.answering.wait()
        if hook.status == 200:
            hook.heard.append(message)
        with suppress(OSError):
            self.send_response(hook.status)
            self.end_headers()

    def log_message(self, *args):
        pass


@pytest.fixture
def hooks(monkeypatch):
    """Starts that many channels, and sets them as the alert URLs."""
    with ExitStack() as stack:

        def start(count):
            started = [stack.enter_context(Hook()) for _ in range(count)]
            for hook in started:
                threading.Thread(target=hook.serve_forever, args=[0.01], daemon=True).start()
                stack.callback(hook.shutdown)
                stack.callback(hook.answering.set)
            monkeypatch.setenv("HANDOFF_ALERT_URLS", ",".join(hook.url for hook in started))
            return started

        yield start
