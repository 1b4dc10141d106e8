"""The guide's commands take 300 shops from a CSV file to a table."""

import csv
import io
from pathlib import Path

import pytest

from handoff_sdk.cli import main
from tests.test_docs import ROOT, blocks, command_lines

GUIDE = ROOT / "docs/guides/campaigns.md"


@pytest.mark.slow
def test_300_shops_from_a_csv_to_a_table_whose_costs_are_the_ledgers(capsys):
    def run(*args):
        assert main(args) == 0
        return capsys.readouterr().out

    Path("shop.toml").write_text(blocks(GUIDE, "toml")[0], encoding="utf-8")
    Path("shops.csv").write_text(
        "shop,address\n" + "".join(f"Store {n},{n} Quay Street\n" for n in range(1, 301))
    )
    *starting, answer, sweep, status, results = command_lines(GUIDE)
    for command in starting:
        run(*command)
    for _ in range(20):
        run(*answer)
        run(*sweep)
    assert "is finished" in run(*status)
    rows = list(csv.DictReader(io.StringIO(run(*results).lstrip("\ufeff"))))
    assert (len(rows), {row["status"] for row in rows}, {row["hours"] for row in rows}) == (
        300,
        {"agreed"},
        {"09:00-17:00"},
    )
    ledger = csv.DictReader(io.StringIO(run("report", "--csv").lstrip("\ufeff")))
    assert (
        sum(int(row["cost_pence"]) for row in rows)
        == sum(int(entry["paid_pence"]) for entry in ledger)
        == 330_000
    )
