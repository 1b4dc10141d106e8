"""`mcp`."""

import typer

from handoff_sdk.cli.options import Key, open_client
from handoff_sdk.errors import InvalidSettings

app = typer.Typer()


@app.command()
def mcp(key: Key = None) -> None:
    """Serve one key's budget to an MCP client on standard input and output, and sweep."""
    import asyncio

    try:
        from handoff_sdk.integrations.mcp import serve_stdio
    except ImportError as error:
        raise InvalidSettings(str(error), code="missing_extra") from error

    with open_client(key) as client:
        asyncio.run(serve_stdio(client))
