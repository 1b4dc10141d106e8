from tests.support import packet

ACTIVE = ["\x1b", "\x07", "\x9b", "\u202e", "\u200f", "\U000e0041"]


def test_a_workers_text_is_inert_in_the_terminal_and_the_log(handoff, box, caplog):
    task = box.client.post(packet(checks=[]))
    box.submit(task.id, text="[bold]look[/bold] " + "x".join(ACTIVE))
    steps = [["sweep"], ["review", "show", task.id], ["review", "accept", task.id], ["status", task.id]]
    shown = "".join(handoff.text(*step) + handoff.err for step in steps)
    assert "[bold]look[/bold]" in shown
    assert [mark for mark in ACTIVE if mark in shown + caplog.text] == []


def test_a_handlers_prints_stay_out_of_the_json(handoff, tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(tmp_path)
    (tmp_path / "handoff.toml").write_text('app = "chatty_app:register"')
    (tmp_path / "chatty_app.py").write_text("def register(client): client.on_outcome(print)")
    handoff("cancel", handoff.post()["id"])
    assert handoff("sweep")["problems"] == []
    assert "cancelled" in handoff.err
