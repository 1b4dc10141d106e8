"""The guide's adapter passes the conformance suite, found only through the entry point that it declares."""

import os
import re
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest

DOCS = Path(__file__).parents[2] / "docs"
EXAMPLE = DOCS / "examples/adapter"


def install(site):
    """Lay out the modules and metadata that its pyproject.toml names, as an installer would."""
    package = tomllib.loads((EXAMPLE / "pyproject.toml").read_text())
    project = package["project"]
    info = site / f"{project['name'].replace('-', '_')}-{project['version']}.dist-info"
    info.mkdir(parents=True)
    (info / "METADATA").write_text(f"Name: {project['name']}\nVersion: {project['version']}\n")
    [(group, entries)] = project["entry-points"].items()
    lines = [f"[{group}]", *(f"{name} = {target}" for name, target in entries.items())]
    (info / "entry_points.txt").write_text("\n".join(lines))
    for module in package["tool"]["setuptools"]["py-modules"]:
        (site / f"{module}.py").write_bytes((EXAMPLE / f"{module}.py").read_bytes())


@pytest.mark.slow
def test_the_example_conforms_once_installed(tmp_path):
    install(tmp_path / "site")
    for name in ("fake_oddjobs.py", "test_oddjobs.py"):
        (tmp_path / name).write_bytes((EXAMPLE / name).read_bytes())
    run = subprocess.run(
        [sys.executable, "-m", "pytest", "-qx", f"--basetemp={tmp_path / 'runs'}", "test_oddjobs.py"],
        env=os.environ | {"PYTHONPATH": str(tmp_path / "site")},
        capture_output=True,
        text=True,
    )
    assert run.returncode == 0, run.stdout + run.stderr


def test_the_guide_quotes_the_example_as_it_is():
    source = "".join(path.read_text() for path in EXAMPLE.iterdir() if path.is_file())
    guide = (DOCS / "guides/adapters.md").read_text(encoding="utf-8")
    blocks = re.findall(r"```\w+\n(.*?)```", guide, re.DOTALL)
    assert blocks
    assert [block for block in blocks if block not in source] == []
