"""Importing `Handoff`, against importing pydantic and defining one model."""

import os
import statistics
import subprocess
import sys

from tests.benchmarks.measure import ratio

ROUNDS = 15
OURS = "from handoff_sdk import Handoff"
PYDANTIC = "import pydantic\nclass Model(pydantic.BaseModel):\n    name: str"


def figures(directory):
    # An installed package has its bytecode cached, whatever this shell's settings are.
    env = os.environ | {"PYTHONDONTWRITEBYTECODE": "", "PYTHONPYCACHEPREFIX": str(directory)}
    _, *rounds = [(_seconds(OURS, env), _seconds(PYDANTIC, env)) for _ in range(1 + ROUNDS)]
    ours, theirs = map(statistics.median, zip(*rounds, strict=True))
    yield ratio("Importing Handoff, against pydantic and one model", ours, theirs, at_most=1.3)


def _seconds(code, env):
    """CPU time, without the interpreter's start, which would flatter the ratio."""
    timed = f"import time\nbegan = time.process_time()\n{code}\nprint(time.process_time() - began)"
    return float(subprocess.check_output([sys.executable, "-c", timed], env=env))
