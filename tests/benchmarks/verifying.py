"""Verifying a webhook, against each scheme's own library and against bare HMAC."""

import base64
import hmac
import json
import secrets
from functools import partial

import standardwebhooks
import stripe

from handoff_sdk.signatures import RentAHumanWebhooks, StandardWebhooks
from tests.benchmarks.measure import interleaved, ratio

CALLS = 50
ROUNDS = 200


def figures():
    key = secrets.token_bytes(32)
    secret = "whsec_" + base64.b64encode(key).decode()
    standard, stripe_style = StandardWebhooks(secret), RentAHumanWebhooks(secret)
    library = standardwebhooks.Webhook(secret)
    for kilobytes in (1, 20):
        body = json.dumps({"note": "x" * (kilobytes * 1024 - 12)}).encode()
        headers, stripe_headers = standard.sign("evt_1", body), stripe_style.sign(body)
        [signature] = stripe_headers.values()
        # Neither library is asked to parse the JSON, since ours does not.
        ours, theirs, ours_stripe, theirs_stripe, bare = _per_call(
            partial(standard.verify, body, headers),
            partial(library.verify, body, headers, json_parse=False),
            partial(stripe_style.verify, body, stripe_headers),
            partial(stripe.WebhookSignature.verify_header, body.decode(), signature, secret, 300),
            partial(_bare_hmac, key, body, hmac.digest(key, body, "sha256")),
        )
        work = f"Verifying {kilobytes} KB"
        yield ratio(f"{work}, against standardwebhooks", ours, theirs, at_most=1)
        yield ratio(f"{work} in Stripe's scheme, against stripe", ours_stripe, theirs_stripe, at_most=1)
        yield ratio(f"{work}, against bare HMAC", ours, bare, at_most=2)
        yield ratio(f"{work} in Stripe's scheme, against bare HMAC", ours_stripe, bare, at_most=2)


def _bare_hmac(key, body, expected):
    return hmac.compare_digest(hmac.digest(key, body, "sha256"), expected)


def _per_call(*actions):
    def batch(action):
        for _ in range(CALLS):
            action()

    return [seconds / CALLS for seconds in interleaved(ROUNDS, *(partial(batch, each) for each in actions))]
