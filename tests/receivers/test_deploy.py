"""The unit's and the crontab's own commands run, with their paths moved into a scratch folder."""

import configparser
import shlex
import subprocess
import sys
from datetime import timedelta
from pathlib import Path

import pytest

from tests.receivers.support import EXAMPLES, outcome_of, running
from tests.support import packet


@pytest.fixture
def installed(tmp_path):
    (tmp_path / "handoff.toml").touch()
    (tmp_path / "secrets.env").touch()
    places = {"/opt/handoff/bin": Path(sys.executable).parent, "/etc/handoff": tmp_path}

    def read(name):
        text = (EXAMPLES / "deploy" / name).read_text(encoding="utf-8")
        for place, scratch in (places | {"/var/lib/handoff": tmp_path / "home"}).items():
            text = text.replace(place, shlex.quote(str(scratch)))
        return text

    return read


@pytest.fixture
def bad_work(box):
    task = box.client.post(packet())
    box.submit(task.id, text="no")
    box.advance(timedelta(hours=1))
    return task.id


def test_the_unit_sweeps_and_stops_cleanly(installed, box, bad_work):
    unit = configparser.ConfigParser(interpolation=None)
    unit.read_string(installed("handoff.service"))
    service = unit["Service"]
    env = dict(pair.split("=", 1) for pair in shlex.split(service["Environment"]))
    with running(shlex.split(service["ExecStart"]), env) as (process, _):
        assert outcome_of(box, bad_work).status == "rejected"
        process.terminate()
        assert process.wait(20) == 0


def test_the_crontab_sweeps_and_speaks_only_of_failure(installed, box, bad_work):
    *variables, job = [line for line in installed("crontab").splitlines() if not line.startswith("#")]
    env = dict(shlex.split(line)[0].split("=", 1) for line in variables)
    *schedule, command = job.split(maxsplit=5)
    assert schedule == ["*"] * 5
    assert "%" not in command, "cron reads it as a line break"

    done = subprocess.run(["/bin/sh", "-c", command], env=env, capture_output=True)
    assert (done.returncode, done.stdout, done.stderr) == (0, b"", b"")
    assert box.client.get(bad_work).status == "rejected"

    Path("secrets.env").write_text("HANDOFF_DATABASE_URL='not a URL'\n")
    failed = subprocess.run(["/bin/sh", "-c", command], env=env, capture_output=True)
    assert failed.returncode == 1
    assert b"database" in (failed.stdout + failed.stderr).lower()
