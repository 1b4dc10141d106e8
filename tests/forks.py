"""Many processes for the price of one import."""

import multiprocessing
import os
from pathlib import Path


def fork_server(monkeypatch):
    """The server outlives the test that starts it, so a child must `adopt` its own test's environment."""
    # The server is not given this process's path.
    monkeypatch.setenv("PYTHONPATH", str(Path(__file__).parents[1]), prepend=os.pathsep)
    forks = multiprocessing.get_context("forkserver")
    forks.set_forkserver_preload(["tests.conftest", "psycopg", "alembic.config"])
    return forks


def adopt(environment):
    os.environ.clear()
    os.environ.update(environment)
