"""A short run of each fuzzer, which must see inputs both read and refused."""

import pytest

from tests.disasters.fuzzing import NAMES, fuzz


@pytest.mark.parametrize("name", NAMES)
def test_damaged_input_is_read_or_cleanly_refused(name, tmp_path):
    assert fuzz(name, range(60), tmp_path).keys() == {"read", "refused"}
