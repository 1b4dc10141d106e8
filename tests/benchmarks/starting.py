"""`handoff status ID` as a whole process, against one that only imports the three libraries under it."""

import os
import resource
import statistics
import subprocess
import sys

from handoff_sdk.testing import Sandbox
from tests.benchmarks.measure import ratio
from tests.support import packet

ROUNDS = 15
LIBRARIES = ["-c", "import pydantic, sqlalchemy, typer"]


def figures(directory):
    with Sandbox(directory / "home") as box:
        status = ["-m", "handoff_sdk", "status", box.client.post(packet()).id]
        # An installed package has its bytecode cached, whatever this shell's settings are.
        env = os.environ | {"PYTHONDONTWRITEBYTECODE": "", "PYTHONPYCACHEPREFIX": str(directory / "bytecode")}
        _, *rounds = [(_seconds(status, env), _seconds(LIBRARIES, env)) for _ in range(1 + ROUNDS)]
    ours, theirs = map(statistics.median, zip(*rounds, strict=True))
    yield ratio("`handoff status ID`, against importing its three libraries", ours, theirs, at_most=1.6)


def _seconds(arguments, env):
    before = _childrens_cpu_seconds()
    subprocess.run([sys.executable, *arguments], env=env, check=True, stdout=subprocess.DEVNULL)
    return _childrens_cpu_seconds() - before


def _childrens_cpu_seconds():
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime
