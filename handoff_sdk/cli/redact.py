"""`handoff redact`: the redactor as a filter."""

import sys
from pathlib import Path
from typing import Annotated

import typer

from handoff_sdk.cli.options import load_settings, shared
from handoff_sdk.cli.output import as_json, write
from handoff_sdk.core.text import strip_control_chars
from handoff_sdk.errors import InvalidInput

app = typer.Typer()


@app.command()
def redact(
    file: Annotated[Path | None, typer.Argument(help="Standard input, if left out or -.")] = None,
) -> None:
    """Print a text as a stranger may read it."""
    from handoff_sdk.core.documents import Unreadable, read_text

    redactor = load_settings().redactor()
    piped = file is None or str(file) == "-"
    try:
        text = read_text(sys.stdin.buffer if piped or file is None else file)
    except Unreadable as fault:
        raise InvalidInput(f"{'Standard input' if piped else file} {fault}.") from None
    redacted = redactor.redact(text)
    if shared().json:
        write(as_json({"text": redacted.text, "findings": redacted.findings, "doubts": redacted.doubts}))
    elif sys.stdout.isatty():
        write(strip_control_chars(redacted.text))
    else:
        # As bytes, so that a pipe gets the same text and line ends whatever the locale.
        sys.stdout.buffer.write(redacted.text.encode(errors="replace"))
    if not shared().json:
        for doubt in redacted.doubts:
            typer.echo(f"Kept in doubt: {doubt.kind}, characters {doubt.start + 1} to {doubt.end}.", err=True)
