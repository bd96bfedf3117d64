import click


@click.command("setup")
@click.argument("agent", type=click.Choice(["claude", "codex", "gemini", "opencode", "cursor"]))
@click.option("--remove", is_flag=True, help="Remove what `clew setup` added.")
def command(agent: str, remove: bool) -> None:
    """Give the project's memory to an agent's own sessions.

    This is for when you use the agent directly, outside `clew run`. It adds a section to the agent's instruction file,
    a skill, hooks and the MCP server, all inside the project.
    """
    from pathlib import Path

    from clew.base.text import printable
    from clew.memory import find_root
    from clew.memory.sessions.install import set_up

    click.echo(printable("\n".join(set_up(find_root(Path.cwd()), agent, remove=remove))))
