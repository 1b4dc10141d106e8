"""Setting up and checking an account."""

from handoff_sdk.adapters.rentahuman import wire
from handoff_sdk.adapters.rentahuman.api import Api
from handoff_sdk.adapters.rentahuman.terms import FLOOR_CENTS, NAME
from handoff_sdk.core.marketplace import Account, Diagnosis
from handoff_sdk.core.money import format_minor
from handoff_sdk.errors import InvalidInput, UnrecognisedReply
from handoff_sdk.transport import Reply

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
    funding = _funding(api.get("/wallet/balance"))
    return [
        Diagnosis("credentials", "ok", f"{NAME} accepts the key in {account.credential_env}."),
        funding,
        Diagnosis("webhook", "ok", "A signing secret is set.")
        if account.webhook_secrets
        else Diagnosis("webhook", "warning", "No signing secret is set, so only polling finds work."),
        Diagnosis(
            "adapter", "warning", "This adapter is experimental. Watch your first small task to its end."
        ),
    ]


def _funding(reply: Reply) -> Diagnosis:
    try:
        cents = reply.parse(wire.Wallet).cents
    except UnrecognisedReply:
        return Diagnosis("funding", "warning", f"The balance could not be read, so check it on {NAME}.")
    holds = f"The wallet holds {format_minor(cents, 'USD')}."
    if cents <= FLOOR_CENTS:
        return Diagnosis("funding", "warning", f"{holds} Add money on {NAME}, or no bounty will go live.")
    return Diagnosis("funding", "ok", holds)
