import pytest

from handoff_sdk.cli.output import Page

ID = "task_" + "0123456789" * 3
ROWS = [[ID, "[bold]Café[/] :smile: 店"], ["short", "x"]]


def test_columns_line_up_and_markup_stays_text(monkeypatch):
    monkeypatch.setenv("COLUMNS", "80")
    lines = Page().line("Before").table(["Task", "Title"], ROWS).line("After").render().splitlines()
    assert lines == ["Before", "", f"{'Task':35}  Title", f"{ID}  {ROWS[0][1]}", f"{'short':35}  x", "After"]


@pytest.mark.parametrize("columns", [10, 36, 60, 61, 62])
def test_nothing_is_cut_or_broken_at_any_width(monkeypatch, columns):
    monkeypatch.setenv("COLUMNS", str(columns))
    text = Page().table(["Task", "Title"], ROWS).render()
    assert ID in text
    assert ROWS[0][1] in text
