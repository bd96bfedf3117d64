"""`clew setup`."""

import click


@click.command("setup")
@click.argument("agent", type=click.Choice(["claude", "codex", "gemini", "opencode", "cursor"]))
@click.option("--remove", is_flag=True, help="Take out what setup put in.")
def command(agent: str, remove: bool) -> None:
    """Give an agent's everyday sessions this project's memory.

    Adds a block to its instruction file, a skill, hooks and the MCP server, all inside the project.
    """
    from pathlib import Path

    from clew.memory import find_root
    from clew.setup.install import set_up
    from clew.text import printable

    click.echo(printable("\n".join(set_up(find_root(Path.cwd()), agent, remove=remove))))
