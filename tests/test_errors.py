import pickle

import pytest

from handoff_sdk.errors import SpendRefused, WaitTimeout
from tests.support import packet


def test_a_refusal_has_the_figures_that_its_class_declares(box):
    with pytest.raises(SpendRefused) as raised:
        box.client.post(packet(spend_cap_pence=700))
    assert raised.value.details.keys() == SpendRefused.__annotations__.keys()
    assert (raised.value.asked_pence, raised.value.cap_pence) == (715, 700)
    assert not hasattr(raised.value, "asked_penny")


@pytest.mark.parametrize(
    "error", [SpendRefused("No.", code="frozen", key="a"), WaitTimeout("No.", task_id="b")]
)
def test_figures_survive_pickling(error):
    copy = pickle.loads(pickle.dumps(error))
    assert (type(copy), copy.to_dict()) == (type(error), error.to_dict())
    assert all(getattr(copy, name) == value for name, value in error.details.items())
