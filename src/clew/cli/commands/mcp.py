import click


@click.command("mcp")
def command() -> None:
    """Serve the memory and the plan to an agent over MCP, on standard input and output."""
    import os
    from importlib.util import find_spec
    from pathlib import Path

    from clew.base.errors import missing_extra

    if not find_spec("mcp"):
        raise missing_extra("The MCP server", "mcp")
    from clew.servers.mcp import build

    # A client that does not fill in `${workspaceFolder}` leaves a name that is no folder.
    if os.path.isdir(project := os.environ.get("CLEW_PROJECT", "")):
        os.chdir(project)
    build(Path.cwd()).run()
