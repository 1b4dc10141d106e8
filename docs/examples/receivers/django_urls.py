"""Webhooks arrive at /handoff/webhooks/NAME. Add these to your project's URLs."""

from django.http import JsonResponse
from django.urls import path
from django.views.decorators.csrf import csrf_exempt
from django.views.decorators.http import require_POST

from handoff_sdk import HandoffClient
from handoff_sdk.signatures import MAX_BODY_BYTES

client = HandoffClient()


@csrf_exempt  # A marketplace has no CSRF token. Its signature does that job.
@require_POST
def webhook(request, marketplace):
    # One byte over is enough for the client to refuse it.
    receipt = client.receive_webhook(marketplace, request.read(MAX_BODY_BYTES + 1), request.headers)
    return JsonResponse(receipt.model_dump(mode="json", exclude_none=True), status=receipt.status_code)


urlpatterns = [path("handoff/webhooks/<str:marketplace>", webhook)]
