"""The `handoff_sandbox` fixture, which pytest finds once the package is installed."""

from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING

import pytest

if TYPE_CHECKING:
    from handoff_sdk.testing.sandbox import Sandbox

pytest.register_assert_rewrite("handoff_sdk.testing.conformance")


@pytest.fixture
def handoff_sandbox(tmp_path: Path, monkeypatch: pytest.MonkeyPatch) -> "Iterator[Sandbox]":
    """A fresh `Sandbox`, with a store of its own."""
    from handoff_sdk.testing.sandbox import Sandbox

    monkeypatch.delenv("HANDOFF_DATABASE_URL", raising=False)
    with Sandbox(tmp_path / "handoff") as box:
        yield box
