"""Setting up and checking an account."""

from handoff_sdk.adapters.rentahuman import wire
from handoff_sdk.adapters.rentahuman.api import Api
from handoff_sdk.adapters.rentahuman.terms import NAME
from handoff_sdk.core.marketplace import Account, Diagnosis
from handoff_sdk.errors import InvalidInput

_EVENTS = (
    "application.submitted",
    "application.seat_expired",
    "submission.submitted",
    "submission.approved",
    "submission.rejected",
    "bounty.completed",
    "escrow.funded",
    "escrow.released",
)


def register_webhook(api: Api, url: str) -> str:
    if not url.startswith("https://"):
        raise InvalidInput(f"{NAME} sends webhooks only to an https:// address.")
    reply = api.send("POST", "/webhooks/endpoints", {"url": url, "events": _EVENTS}, repeatable=False)
    return reply.parse(wire.Registered).secret


def diagnose(api: Api, account: Account) -> list[Diagnosis]:
    api.get("/wallet/balance")
    return [
        Diagnosis("credentials", "ok", f"{NAME} accepts the key in {account.credential_env}."),
        Diagnosis(
            "funding", "warning", f"The wallet's reply is undocumented, so check the balance on {NAME}."
        ),
        Diagnosis("webhook", "ok", "A signing secret is set.")
        if account.webhook_secrets
        else Diagnosis("webhook", "warning", "No signing secret is set, so only polling finds work."),
        Diagnosis(
            "adapter", "warning", "This adapter is experimental. Watch your first small task to its end."
        ),
    ]
