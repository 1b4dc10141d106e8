import json
from pathlib import Path

import pytest

from handoff_sdk.cli import main
from tests.support import packet


class Handoff:
    """The command, in process. Calling it gives its JSON, and `text` gives what a person sees."""

    def __init__(self, capsys):
        self._capsys = capsys

    def text(self, *args, status=0):
        actual = main([str(arg) for arg in args])
        out, self.err = self._capsys.readouterr()
        assert actual == status, out + self.err
        return out

    def __call__(self, *args, status=0):
        return json.loads(self.text(*args, "--json", status=status))

    def post(self, *args, status=0, **changes):
        Path("packet.json").write_text(json.dumps(packet(**changes)))
        return self("post", "packet.json", *args, status=status)


@pytest.fixture
def handoff(capsys):
    return Handoff(capsys)
