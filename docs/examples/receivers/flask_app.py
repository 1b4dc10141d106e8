"""Webhooks arrive at /handoff/webhooks/NAME. Run with `flask --app flask_app run`."""

from flask import Flask, request

from handoff_sdk import HandoffClient
from handoff_sdk.signatures import MAX_BODY_BYTES

client = HandoffClient()
app = Flask(__name__)


@app.post("/handoff/webhooks/<marketplace>")
def webhook(marketplace):
    # Flask reads a body of any size by default. One byte over is enough for the client to refuse it.
    request.max_content_length = MAX_BODY_BYTES + 1
    receipt = client.receive_webhook(marketplace, request.get_data(), request.headers)
    return receipt.model_dump(mode="json", exclude_none=True), receipt.status_code
