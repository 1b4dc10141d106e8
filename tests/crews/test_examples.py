import subprocess
import sys
from pathlib import Path

import pytest

from tests.support import sweep

EXAMPLES = Path(__file__).parents[2] / "docs/examples/agents"


@pytest.mark.parametrize("example", ["crewai_flow.py", "autogen_team.py"])
def test_one_process_pauses_and_another_resumes_once(box, client, example):
    def run(step):
        command = [sys.executable, EXAMPLES / example, step]
        return subprocess.run(command, stdout=subprocess.PIPE, text=True, check=True).stdout

    run("start")
    [listing] = box.listings
    box.submit(listing.task_id, text="Sat 7-4")
    for body, headers in box.webhooks() * 2:
        box.client.receive_webhook("sandbox", body, headers)
    assert sweep(box, client) == []

    assert run("resume").count("Sat 7-4") == 1
    assert "Sat 7-4" not in run("resume")
    assert (len(box.client.tasks()), box.charged_pence) == (1, 715)
