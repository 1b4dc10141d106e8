"""Webhooks arrive at /handoff/webhooks/NAME. Run with `uvicorn fastapi_app:app`."""

from fastapi import FastAPI

from handoff_sdk import HandoffClient

client = HandoffClient()
app = FastAPI()
app.mount("/handoff", client.asgi_app())
