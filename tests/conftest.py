import os

import pytest

from handoff_sdk.testing import Sandbox
from tests.support import START, save_photo


@pytest.fixture(autouse=True)
def isolated(tmp_path, monkeypatch):
    """No test sees the settings or the store of the person who runs it."""
    for name in [name for name in os.environ if name.startswith("HANDOFF_")]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("HANDOFF_HOME", str(tmp_path / "home"))
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def box(tmp_path):
    with Sandbox(tmp_path / "home", now=START) as sandbox:
        yield sandbox


@pytest.fixture
def photo(tmp_path):
    return save_photo(tmp_path / "front.jpg")
