"""Whether a GetterDone account is fit to post with."""

from typing import Any

from handoff_sdk.adapters.getterdone import wire
from handoff_sdk.adapters.getterdone.api import Api, content
from handoff_sdk.core.marketplace import Account, Diagnosis
from handoff_sdk.core.money import format_minor
from handoff_sdk.errors import MarketplaceRefused, UnrecognisedReply

WEBHOOKS = "/api/agents/webhooks"


def require_mode(api: Api, *, sandbox: bool) -> None:
    """Live and sandbox agents share one API, so only the account can say whether its money is real."""
    try:
        mismatch = _mismatch(_funding(api), sandbox=sandbox)
    except UnrecognisedReply as error:
        raise MarketplaceRefused(
            f"Nothing was posted, as it is not known whether this account spends real money. {error.message}",
            code="sandbox_unconfirmed",
        ) from None
    if mismatch:
        raise MarketplaceRefused(f"Nothing was posted. {mismatch}", code="sandbox_mismatch")


def diagnose(api: Api, account: Account, *, sandbox: bool) -> list[Diagnosis]:
    funding = _funding(api)
    mismatch = _mismatch(funding, sandbox=sandbox)
    mode = "A sandbox agent: no money moves." if sandbox else "A live agent: tasks cost real money."
    return [
        Diagnosis("credentials", "ok", "GetterDone accepts the API key."),
        Diagnosis("sandbox", "problem" if mismatch else "ok", mismatch or mode),
        _diagnose_funding(funding),
        _diagnose_webhook(api, account),
    ]


def _funding(api: Api) -> wire.Funding:
    return content(api.get("/api/agents/funding-status"), wire.Funding)


def _mismatch(funding: wire.Funding, *, sandbox: bool) -> str | None:
    if bool(funding.sandbox) == sandbox:
        return None
    if sandbox:
        return (
            "The settings say `sandbox = true`, but this key is a live agent's and spends real money. "
            "Use a sandbox agent's key, or remove the setting."
        )
    return "This key is a sandbox agent's, so no real person would do the work. Set `sandbox = true`."


def _diagnose_funding(funding: wire.Funding) -> Diagnosis:
    if not funding.ready:
        where = funding.onboarding_url or "GetterDone"
        return Diagnosis("funding", "problem", f"No funding token is active. The owner issues one at {where}")
    if not funding.sandbox and not funding.recurring:
        message = "The funding token is single-use, so a second task will be refused. Issue a recurring one."
        return Diagnosis("funding", "warning", message)
    if funding.per_task_limit_cents is None:
        return Diagnosis("funding", "ok", "Funded.")
    limit = format_minor(funding.per_task_limit_cents, "USD")
    return Diagnosis("funding", "ok", f"Funded, up to {limit} a task with its fee.")


def _diagnose_webhook(api: Api, account: Account) -> Diagnosis:
    # The reply's keys are not documented, so the address is known by its form.
    setting = content(api.get(WEBHOOKS), dict[str, Any])
    urls = [value for value in setting.values() if isinstance(value, str) and value.startswith("https://")]
    if not urls and not account.public_url:
        return Diagnosis("webhook", "ok", "None is registered. Sweeps read the event inbox instead.")
    if account.public_url and not any(url.startswith(account.public_url + "/") for url in urls):
        return Diagnosis(
            "webhook", "warning", f"None is registered under {account.public_url}. Register one."
        )
    if not account.webhook_secrets:
        message = (
            "One is registered, but its secret is not set, so every delivery is refused. Set the secret."
        )
        return Diagnosis("webhook", "warning", message)
    return Diagnosis("webhook", "ok", "One is registered, and a secret is set.")
