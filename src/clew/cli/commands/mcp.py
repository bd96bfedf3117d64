import click


@click.command("mcp")
def command() -> None:
    """Serve the memory and the plan to an agent over MCP, on standard input and output."""
    from importlib.util import find_spec
    from pathlib import Path

    from clew.base.errors import missing_extra

    if not find_spec("mcp"):
        raise missing_extra("The MCP server", "mcp")
    from clew.servers.mcp import build

    build(Path.cwd()).run()
