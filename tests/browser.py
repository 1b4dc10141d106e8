"""Real Chromium, and a real server on loopback for it to visit.

Import the fixtures `browser` and `page` into the area's conftest.py.
"""

import os
import shutil
import socket
import threading
from contextlib import contextmanager

import pytest
import uvicorn
from playwright.sync_api import sync_playwright

DESKTOP = {"width": 1280, "height": 800}
PHONE = {"width": 360, "height": 740}


@pytest.fixture(scope="module")
def browser():
    """Playwright keeps an event loop running while it is open, so this module cannot call `asyncio.run`."""
    path = shutil.which("chromium") or shutil.which("chromium-browser")
    if path is None:
        give_up = pytest.fail if os.environ.get("CI") else pytest.skip
        give_up("Chromium is not on PATH.")
    with sync_playwright() as playwright, playwright.chromium.launch(executable_path=path) as chromium:
        yield chromium


@pytest.fixture
def page(browser):
    """A fresh tab. The test fails if a page breaks its own content policy."""
    with browser.new_context(viewport=DESKTOP) as context:
        tab = context.new_page()
        messages = []
        tab.on("console", lambda message: messages.append(message.text))
        yield tab
    assert [text for text in messages if "Content Security Policy" in text] == []


@contextmanager
def serving(app):
    """The base URL of an ASGI app. The port listens at once, so requests queue until the server is up."""
    server = uvicorn.Server(uvicorn.Config(app, log_config=None, ws="none", timeout_graceful_shutdown=1))
    with socket.create_server(("127.0.0.1", 0)) as listener:
        thread = threading.Thread(target=server.run, args=([listener],))
        thread.start()
        try:
            yield f"http://127.0.0.1:{listener.getsockname()[1]}"
        finally:
            server.should_exit = True
            thread.join()
