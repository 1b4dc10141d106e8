"""Real `handoff sweep` processes, under a limit on memory, meet files made to exhaust them."""

import resource
import subprocess
import sys
from datetime import timedelta
from functools import partial

from handoff_sdk import checks
from handoff_sdk.testing import Sandbox
from tests.judging.hostile import huge_jpeg
from tests.support import NOTE, START, alerts_of, packet, save_photo

MEMORY_LIMIT = 512 * 2**20


def sweep_under_limit(folder, _seed, rounds):
    (huge := folder / "huge.jpg").write_bytes(huge_jpeg())
    (endless := folder / "endless.jpg").write_bytes(huge_jpeg(repeats=6000))
    tiny = save_photo(folder / "tiny.jpg", size=(50, 50))
    cases = [
        (checks.Photos(), endless, "in_review"),
        (checks.Photos(), huge, "in_review"),
        (checks.Text(contains="Sunday"), huge, "rejected"),
        (checks.Photos(), tiny, "rejected"),
    ]
    limit = partial(resource.setrlimit, resource.RLIMIT_DATA, (MEMORY_LIMIT, MEMORY_LIMIT))
    with Sandbox(folder / "home", now=START) as box:
        expected = {}
        for number, (check, file, status) in enumerate(cases * rounds):
            task = box.client.post(packet(checks=[check]), idempotency_key=str(number))
            box.submit(task.id, text=NOTE, files=[file])
            expected[task.id] = status
        for _ in range(3):
            command = [sys.executable, "-m", "handoff_sdk", "sweep"]
            subprocess.run(command, preexec_fn=limit, capture_output=True, check=True)
            box.advance(timedelta(minutes=5))
        assert {task_id: box.client.get(task_id).status for task_id in expected} == expected
        alerts = alerts_of(box, "could_not_check")
        assert (len(alerts), box.charged_pence) == (2 * rounds, 0)
    return {"submissions": len(expected), "sent to a person": len(alerts)}
