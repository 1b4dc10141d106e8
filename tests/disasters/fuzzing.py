"""Every fuzzer by name, and the loop that runs one."""

import random
from collections import Counter
from contextlib import nullcontext
from functools import partial

from tests.disasters import fuzz_inputs
from tests.disasters.fuzz_webhooks import SIGNERS, webhook_fuzzer

_INPUTS = {
    "packet dict": fuzz_inputs.packet_dict,
    **{f"packet {suffix}": partial(fuzz_inputs.packet_file, suffix) for suffix in ("json", "toml", "yaml")},
    "amount": fuzz_inputs.amount,
    "settings": fuzz_inputs.settings_file,
}
NAMES = [*_INPUTS, *(f"webhook {name}" for name in SIGNERS)]


def fuzz(name, seeds, folder):
    """One input for each seed. Returns how many were read and how many refused."""
    counts = Counter()
    opened = nullcontext(_INPUTS[name]) if name in _INPUTS else webhook_fuzzer(name.split()[1], folder)
    with opened as attempt:
        for seed in seeds:
            try:
                counts[attempt(random.Random(seed), folder)] += 1
            except Exception as error:
                error.add_note(f"Repeat it with fuzz({name!r}, [{seed}], folder).")
                raise
    return counts
