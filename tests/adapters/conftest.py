import pytest


def pytest_itemcollected(item):
    """The conformance suite ships without our markers. A lost reply is the fault that `make test` keeps."""
    is_wide = item.name.startswith("test_a_fault_at_any_step_changes_nothing")
    if is_wide and item.callspec.params["fault"] != "reply lost":
        item.add_marker(pytest.mark.slow)
