"""What `init` writes is enough to post on each marketplace's fake, once its advice is followed."""

import re
import tomllib
from pathlib import Path

import pytest

from handoff_sdk import Handoff
from handoff_sdk.testing.conformance import staged
from tests.adapters.fake_getterdone import Fake as FakeGetterDone
from tests.adapters.fake_prolific import FakeProlific
from tests.adapters.fake_rentahuman import Fake as FakeRentAHuman

FAKES = {"getterdone": FakeGetterDone, "prolific": FakeProlific, "rentahuman": FakeRentAHuman}


@pytest.mark.parametrize("name", FAKES)
def test_the_starter_passes_the_doctor_and_posts(handoff, tmp_path, name):
    handoff("init", "--marketplace", name)

    def make_rig(clock):
        rig = FAKES[name](clock)
        account = tomllib.loads(rig.settings)
        account |= account.get("marketplaces", {}).get(name, {})
        rig.settings = Path("handoff.toml").read_text()
        for blank in account.keys() & {"public_url", "workspace_id", "project_id"}:
            rig.settings = re.sub(f"# {blank} = .*", f'{blank} = "{account[blank]}"', rig.settings)
        if "base_url" in account:
            table = f"[marketplaces.{name}]\n"
            rig.settings = rig.settings.replace(table, f'{table}base_url = "{account["base_url"]}"\n')
        return rig

    with staged(make_rig, tmp_path) as (rig, stage):
        stage.client.sweep()
        assert [item for item in stage.client.doctor() if item.level == "problem"] == []
        assert (rig.listing_count(), rig.charged()) == (0, 0)
        task = stage.client.post(Handoff.from_file("packet.toml"))
        assert (task.status, task.redactions, rig.listing_count()) == ("open", [], 1)
