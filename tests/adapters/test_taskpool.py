"""Taskpool is quoted on the sandbox's terms, and never posted to."""

import pytest

from handoff_sdk import HandoffClient, Settings
from handoff_sdk.errors import DoesNotFit, InvalidSettings
from tests.support import packet


@pytest.fixture
def client(tmp_path):
    settings = Settings.from_mapping({"home": "taskpool", "marketplace": "taskpool"}, tmp_path)
    with HandoffClient(config=settings) as client:
        yield client


@pytest.mark.parametrize(("payout", "total"), [(500, 550), (505, 556), (650, 715)])
def test_its_quote_is_the_sandboxs(client, box, payout, total):
    quote = client.preview(packet(payout_pence=payout)).quote
    assert quote.total_pence == total
    assert quote == box.client.preview(packet(payout_pence=payout)).quote


def test_its_floor_is_five_pounds(client):
    with pytest.raises(DoesNotFit, match=r"floor of £5\.00"):
        client.preview(packet(payout_pence=499))


def test_a_post_is_refused_before_money_is_held(client):
    client.finance.set_caps("default", per_task_cap_pence=5000, monthly_cap_pence=5000)
    with pytest.raises(InvalidSettings, match=r"wire contract.*sandbox.*guides/adapters"):
        client.post(packet())
    assert (client.tasks(), client.finance.verify().entries) == ([], 0)


def test_no_webhook_is_believed(client):
    assert client.receive_webhook("taskpool", b"{}", {}).status_code // 100 == 4
