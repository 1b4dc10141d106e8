import json
import subprocess
import time
from contextlib import contextmanager
from pathlib import Path

EXAMPLES = Path(__file__).parents[2] / "docs/examples"


@contextmanager
def running(command, env=None):
    """A server on a free port, and its URL."""
    arguments = [*command, "--port", "0", "--json"]
    with subprocess.Popen(arguments, stdout=subprocess.PIPE, env=env) as process:
        try:
            lines = iter(lambda: process.stdout.readline() or b"}\n", b"}\n")
            yield process, json.loads(b"".join(lines) + b"}")["url"]
        finally:
            process.kill()


def outcome_of(box, task_id):
    """Waits for another process to end the task. `client.wait` would do the work itself."""
    give_up_at = time.monotonic() + 30
    while (outcome := box.client.get(task_id).outcome) is None:
        assert time.monotonic() < give_up_at
        time.sleep(0.05)
    return outcome
