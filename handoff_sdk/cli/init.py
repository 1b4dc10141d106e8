"""`init`: a settings file and a packet to start from."""

import shlex
from pathlib import Path

import typer

from handoff_sdk.cli.options import shared
from handoff_sdk.cli.output import Page, show
from handoff_sdk.errors import InvalidInput

app = typer.Typer()

_SETTINGS = """\
# Secrets come from the environment, and spending caps live in the store: see `handoff caps --help`.

# The budget to spend from when no --key is given. On the sandbox, "default" starts with caps.
key = "default"

# The sandbox is a simulation: no person sees its tasks and no money moves.
marketplace = "sandbox"

# What becomes of work that nobody has decided in time: "pay" or "reject".
undecided = "pay"

# Where state is kept, relative to this file. Without it, your user data folder.
# home = "state"

[redaction]
# Your own words and regular expressions, removed from every listing.
terms = []     # ["Project Bluebell"]
patterns = []  # ['ACME-\\d{6}']
"""

_PACKET = """\
# Published, after redaction.
goal = "Confirm that a bakery still trades"
ask = "Photograph the front of Harbour Bakery, 3 Quay Street, and write down its opening hours"
accept_if = "One photo of the front, and the hours in the note"
deadline_hours = 48
payout_pence = 650

# `accept_if`, for code. With no checks, a person reviews the work.
checks = [{ type = "photos", min = 1 }, { type = "text", min_chars = 10 }]

# Not published. The cap is a ceiling on the whole cost, fees included.
reason = "checkpoint_stall"
last_verified = "directory entry parsed"
tried = ["loaded its site twice"]
spend_cap_pence = 1500
"""


@app.command()
def init() -> None:
    """Write a settings file and an example packet."""
    config = shared().config
    settings = Path(config or "handoff.toml").expanduser()
    packet = settings.parent / "packet.toml"
    created = {path: _create(path, text) for path, text in [(settings, _SETTINGS), (packet, _PACKET)]}

    handoff = shlex.join(["handoff", "--config", str(settings)]) if config else "handoff"
    steps = [f"{handoff} {command} {shlex.quote(str(packet))}" for command in ("preview", "post")]
    page = Page().facts(("Wrote" if new else "Kept your", path) for path, new in created.items())
    page.heading("Next").facts((f"{number}.", step) for number, step in enumerate(steps, 1))
    kept = [path for path, new in created.items() if not new]
    show({"created": [path for path in created if path not in kept], "kept": kept, "next": steps}, page)


def _create(path: Path, text: str) -> bool:
    try:
        with path.open("x", encoding="utf-8") as file:
            file.write(text)
    except FileExistsError:
        return False
    except OSError as error:
        raise InvalidInput(f"Cannot write {path}: {error.strerror}.") from None
    return True
