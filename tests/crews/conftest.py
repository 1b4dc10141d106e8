import os
import sys
import tempfile

import pytest

# CrewAI reads these, and makes its folder, as it is imported.
_storage = tempfile.TemporaryDirectory()
os.environ |= {
    "CREWAI_DISABLE_TELEMETRY": "true",
    "CREWAI_DISABLE_VERSION_CHECK": "true",
    "CREWAI_TRACING_ENABLED": "false",
    "CREWAI_TESTING": "true",  # Or a first run collects traces, and offers to upload them.
    "CREWAI_STORAGE_DIR": _storage.name,
}
_outside = []


def _stay_local(event, args):
    if event == "socket.getaddrinfo" and args[0] not in {"127.0.0.1", "localhost"}:
        _outside.append(args[0])
        raise OSError("Tests make no outside call.")


sys.addaudithook(_stay_local)


@pytest.fixture(autouse=True)
def no_outside_call():
    yield
    assert _outside == []


def pytest_unconfigure():
    _storage.cleanup()
