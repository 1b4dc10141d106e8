"""A campaign about shops' hours, and workers to answer it."""

import re

#: One answer costs 550 pence on the sandbox.
TEMPLATE = {
    "goal": "Correct a directory",
    "ask": "Write down the opening hours of {shop}",
    "accept_if": "The hours are in the note",
    "deadline_hours": 48,
    "spend_cap_pence": 1500,
    "payout_pence": 500,
    "checks": [{"type": "fields", "fields": {"hours": "opening_hours"}}],
}


def shops(count):
    return [{"shop": f"Store {number}"} for number in range(1, count + 1)]


def start(client, rows=1, **options):
    given = {"packet": TEMPLATE, "budget_pence": 20_000, "agree": 2, "max_answers": 3} | options
    return client.campaigns.start("hours", rows=shops(rows) if isinstance(rows, int) else rows, **given)


def open_listings(box):
    return [listing for listing in box.listings if listing.status == "open"]


def play(box, *scripts):
    """Store N's workers say what script N lists, for as long as it lasts and they are asked."""
    left = [list(script) for script in scripts]
    while True:
        box.client.sweep(workers=1)
        asked = [
            (each, left[int(re.search(r"Store (\d+)", each.title)[1]) - 1]) for each in open_listings(box)
        ]
        if not any(script for _, script in asked):
            return box.client.campaigns.results("hours")
        for listing, script in asked:
            if script:
                box.submit(listing.task_id, text=script.pop(0))
