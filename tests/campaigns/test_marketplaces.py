"""A campaign on each real marketplace's fake."""

from datetime import timedelta

import pytest

from handoff_sdk.testing.conformance import staged
from tests.adapters import fake_getterdone, fake_prolific, fake_rentahuman
from tests.campaigns.support import TEMPLATE, start


@pytest.mark.parametrize("make", [fake_getterdone.Fake, fake_prolific.FakeProlific, fake_rentahuman.Fake])
def test_a_disagreement_buys_one_more_answer_and_the_costs_match_the_books(make, tmp_path):
    with staged(make, tmp_path) as (fake, stage):
        client = stage.client
        if make is fake_getterdone.Fake:
            fake.workers.append("worker_3")

        def sweep():
            for _ in range(3):
                stage.advance(timedelta(minutes=20))
                assert client.sweep(workers=1).problems == []

        start(client, packet=TEMPLATE | fake.packet | {"spend_cap_pence": 5000})
        for said in ("9-5", "closed", "9am to 5pm"):
            sweep()
            [task] = [each for each in client.tasks() if each.outcome is None]
            fake.submit(
                stage, task.id, {"answer-0": said} if make is fake_prolific.FakeProlific else said, []
            )
        sweep()
        [row] = client.campaigns.results("hours")
        assert (row["status"], [answer["counted"] for answer in row["answers"]]) == ("agreed", [True] * 3)
        assert (row["cost_pence"], row["held_pence"]) == (client.spend().settled_pence, 0)
