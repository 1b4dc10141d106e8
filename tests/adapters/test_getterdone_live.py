"""One task through GetterDone's hosted sandbox. Set GETTERDONE_SANDBOX_API_KEY to run it.

A live agent's key is refused before anything is posted.
"""

import os

import pytest

from handoff_sdk import HandoffClient
from tests.support import packet

SETTINGS = """
marketplace = "getterdone"

[exchange]
gbp_per_usd = 0.79

[marketplaces.getterdone]
credential_env = "GETTERDONE_SANDBOX_API_KEY"
sandbox = true
"""


@pytest.mark.skipif(not os.environ.get("GETTERDONE_SANDBOX_API_KEY"), reason="needs a sandbox agent's key")
def test_a_task_is_paid_in_the_hosted_sandbox(tmp_path):
    (tmp_path / "handoff.toml").write_text(SETTINGS)
    with HandoffClient() as client:
        client.finance.set_caps("default", per_task_cap_pence=1500, monthly_cap_pence=1500)
        task = client.post(
            packet(location="remote", deadline_hours=1, checks=[{"type": "text", "min_chars": 1}])
        )
        assert task.simulated
        outcome = client.wait(task.id, timeout=15 * 60)
        assert (outcome.status, outcome.verified) == ("accepted", True)
        assert 0 < outcome.paid_pence <= task.quote.total_pence
        assert client.finance.verify().problems == []
