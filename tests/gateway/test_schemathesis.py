"""Requests that Schemathesis makes from /openapi.json, valid or not, get the replies that it describes."""

import json
import subprocess
import sys

import pytest

from handoff_sdk.testing import Sandbox
from tests.gateway.support import running
from tests.support import NOTE, START, books, packet

CHECKS = "not_a_server_error,status_code_conformance,content_type_conformance,response_schema_conformance"


@pytest.mark.slow
def test_no_request_gets_a_5xx_or_an_undescribed_reply(tmp_path, photo):
    with (
        Sandbox(tmp_path / "home", now=START, settings="api_burst = 1_000_000") as box,
        running(box) as gateway,
    ):
        token = gateway.token()
        client = gateway.client(token=token)
        task = client.post(packet())
        box.submit(task.id, text=NOTE, files=[photo])
        [work] = client.wait(task.id, timeout=0).submissions
        # Made-up ids would get no further than a 404, so most requests are given real ones.
        real = {"task_id": task.id, "sha256": work.files[0].sha256, "delivery_id": f"outcome.{task.id}"}
        config = ["[parameters]", "wait = 0.01"]
        config += [f'"path.{name}" = {{ dictionary = "{name}", probability = 0.7 }}' for name in real]
        config += [f"[dictionaries.{name}]\nvalues = {json.dumps([value])}" for name, value in real.items()]
        (tmp_path / "schemathesis.toml").write_text("\n".join(config))
        run = subprocess.run(
            [
                *(sys.executable, "-m", "schemathesis.cli", "run", f"{gateway.url}/openapi.json"),
                *("--header", f"Authorization: Bearer {token.token}", "--checks", CHECKS),
                *("--phases", "examples,fuzzing", "--seed", "0", "--max-examples", "20"),
                *("--generation-database", "none", "--suppress-health-check", "all", "--no-shrink"),
                *("--max-redirects", "0"),
            ],
            capture_output=True,
            text=True,
        )
        assert run.returncode == 0, run.stdout + run.stderr
        assert len(client.tasks()) > 1, "No packet was good enough to reach the store."
        books(box)
