"""`check`."""

from pathlib import Path
from typing import Annotated

import typer

from handoff_sdk.cli.judging import add_opinion
from handoff_sdk.cli.options import open_client
from handoff_sdk.cli.output import Page, diverting_prints, show
from handoff_sdk.cli.posting import PacketFile
from handoff_sdk.core.text import one_line

app = typer.Typer()


@app.command()
def check(
    packet: PacketFile,
    text: Annotated[str, typer.Option(help="The worker's note.")] = "",
    file: Annotated[list[Path] | None, typer.Option(help="A worker's file. Repeat for more.")] = None,
) -> None:
    """Try a packet's checks on your own evidence. Exits 0 whatever the verdict."""
    from handoff_sdk.core.packet import Handoff

    with open_client() as client, diverting_prints():
        judgement = client.check(Handoff.from_file(packet), text=text, files=file or ())
    page = Page().line(f"Verdict: {judgement.verdict}", "bold").line(judgement.reason)
    if judgement.checks:
        rows = [(each.type, each.verdict, each.reason) for each in judgement.checks]
        page.table(["Check", "Verdict", "Reason"], rows)
    add_opinion(page, judgement.opinion)
    if judgement.values:
        page.heading("Values").facts((one_line(name), repr(each)) for name, each in judgement.values.items())
    result = judgement.model_dump(mode="json") | {"values": judgement.values}
    show(result, page.line().line("Nothing was posted or spent."))
