"""Made-up shops: packets about them, and drawings that stand in for a worker's photos."""

import io
import random
from typing import Any

from PIL import Image, ImageDraw, ImageFilter, ImageFont

_NAMES = ("Harbour", "Linden", "Old Mill", "Kingfisher", "Foundry", "Saltmarsh", "Beacon", "Orchard")
_TRADES = ("Bakery", "Cycles", "Pharmacy", "Books", "Hardware", "Grocers", "Launderette", "Florist")
_STREETS = ("Quay Street", "Station Road", "Market Place", "Bridge Lane", "Canal Walk")
_REASONS = ("repeated_action", "checkpoint_stall", "needs_physical_presence")
SHOPS = tuple(f"{name} {trade}" for name in _NAMES for trade in _TRADES)

#: By key: the goal, and the labels that finance reads.
PURPOSES = {
    "research": ("Confirm that {} still trades", {"cost_centre": "insight", "project": "directory"}),
    "onboarding": ("Check the premises of {}", {"cost_centre": "risk", "project": "new-merchants"}),
    "support": ("Find the opening hours of {}", {"cost_centre": "care", "project": "deliveries"}),
}

HOURS_TEMPLATE = {
    "goal": "Correct the opening hours in a directory",
    "ask": "Write down the opening hours on the door of {shop}",
    "accept_if": "The hours are in the note",
    "deadline_hours": 24,
    "spend_cap_pence": 1500,
    "payout_pence": 500,
    "checks": [{"type": "fields", "fields": {"hours": "opening_hours"}}],
}


def packet(key: str, shop: str, rng: random.Random) -> dict[str, Any]:
    goal, labels = PURPOSES[key]
    address = f"{rng.randint(1, 90)} {rng.choice(_STREETS)}"
    return {
        "title": goal.format(shop),
        "goal": goal.format(shop) + (" (asked by orders@example.org)" if key == "support" else ""),
        "reason": rng.choice(_REASONS),
        "last_verified": "directory entry loaded",
        "tried": ["loaded its site twice", "compared two directories, which disagree"],
        "ask": f"Photograph the front of {shop}, {address}, and write down its opening hours",
        "accept_if": "One clear photo of the front, and the hours in the note",
        "deadline_hours": 24,
        "spend_cap_pence": 6000,
        "payout_pence": rng.randrange(500, 1201, 50),
        "checks": [{"type": "photos", "min": 1}, {"type": "text", "min_chars": 10}],
        "labels": labels,
    }


def hours(rng: random.Random) -> str:
    days = rng.choice(("Monday to Friday", "Monday to Saturday", "every day"))
    return f"The sign on the door says {rng.randint(7, 10)} to {rng.randint(4, 6)}, {days}."


def picture(shop: str, rng: random.Random, *, blurred: bool = False) -> bytes:
    wall, paint = (f"hsl({rng.randrange(360)}, 35%, {light}%)" for light in (72, 28))
    image = Image.new("RGB", (640, 480), wall)
    draw = ImageDraw.Draw(image)
    draw.rectangle((0, 420, 640, 480), "#8b8b8b")
    draw.rectangle((50, 70, 590, 420), paint)
    draw.text((320, 118), shop, "white", ImageFont.load_default(42), anchor="mm")
    for left, right, bottom in ((75, 235, 360), (250, 410, 360), (445, 565, 420)):
        draw.rectangle((left, 170, right, bottom), "#c9dde8", "white", 4)
    draw.text((505, 260), "OPEN", paint, ImageFont.load_default(26), anchor="mm")
    draw.text((320, 450), "Simulated photo", "white", ImageFont.load_default(18), anchor="mm")
    jpeg = io.BytesIO()
    (image.filter(ImageFilter.BoxBlur(6)) if blurred else image).save(jpeg, "JPEG")
    return jpeg.getvalue()
