from tests.support import packet

ACTIVE = ["\x1b", "\x07", "\x9b", "\u202e", "\u200f", "\U000e0041"]


def test_a_workers_text_is_inert_in_the_terminal_and_the_log(handoff, box, caplog):
    task = box.client.post(packet(checks=[]))
    box.submit(task.id, text="[bold]look[/bold] " + "x".join(ACTIVE))
    steps = [["sweep"], ["review", "show", task.id], ["review", "accept", task.id], ["status", task.id]]
    shown = "".join(handoff.text(*step) + handoff.err for step in steps)
    assert "[bold]look[/bold]" in shown
    assert [mark for mark in ACTIVE if mark in shown + caplog.text] == []
