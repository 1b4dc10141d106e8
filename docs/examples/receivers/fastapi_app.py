"""Webhooks arrive at /handoff/webhooks/NAME. Run with `uvicorn fastapi_app:app`."""

from fastapi import FastAPI

from handoff_sdk import HandoffClient

client = HandoffClient()
app = FastAPI(lifespan=client.lifespan)  # Sweeps while the server runs. Without a sweeper, nothing is judged.
app.mount("/handoff", client.asgi_app())
