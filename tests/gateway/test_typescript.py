"""The TypeScript example is typed from a running gateway's description, and does its job."""

import os
import shutil
import subprocess
from pathlib import Path

import pytest

from tests.support import NOTE, eventually

EXAMPLE = Path(__file__).parents[2] / "docs/examples/typescript"


@pytest.mark.slow
@pytest.mark.sqlite
def test_it_compiles_posts_and_waits(gateway, box, tmp_path, monkeypatch):
    if shutil.which("npm") is None:
        (pytest.fail if os.environ.get("CI") else pytest.skip)("npm is not on PATH.")
    monkeypatch.chdir(shutil.copytree(EXAMPLE, tmp_path / "example"))
    env = os.environ | {"HANDOFF_URL": gateway.url, "HANDOFF_TOKEN": gateway.token().token}
    subprocess.run(["npm", "install", "--ignore-scripts", "--no-audit", "--no-fund"], check=True)
    subprocess.run(["npm", "run", "build"], env=env, check=True)

    with subprocess.Popen(["node", "post_and_wait.js"], env=env, stdout=subprocess.PIPE, text=True) as agent:
        try:
            eventually(lambda: box.client.tasks(status="open"))
            [task] = box.client.tasks()
            box.submit(task.id, text=NOTE)
            box.client.wait(task.id, timeout=30)
            assert agent.communicate(timeout=30)[0] == "accepted true 715\n"
        finally:
            agent.kill()

    source = Path("post_and_wait.ts")
    source.write_text(source.read_text().replace("min_chars", "min_letters"))
    mistyped = subprocess.run(["npm", "run", "build"], env=env, capture_output=True, text=True)
    assert (mistyped.returncode != 0, "min_letters" in mistyped.stdout) == (True, True)
