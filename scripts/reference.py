"""Writes docs/commands.md from each command's --help. A test fails when that page is out of date."""

from collections.abc import Iterator
from pathlib import Path

import click

from clew.cli.dispatch import cli

PAGE = Path(__file__).parents[1] / "docs" / "commands.md"


def sections(command: click.Command, name: str, parent: click.Context | None) -> Iterator[str]:
    """The help of a command and of each of its subcommands, under headings."""
    context = click.Context(command, info_name=name, parent=parent, terminal_width=110, max_content_width=110)
    context.help_option_names = []
    if parent:
        heading = f"{'#' * len(context.command_path.split())} {context.command_path}"
        yield f"{heading}\n\n```\n{command.get_help(context)}\n```\n"
    for child in command.list_commands(context) if isinstance(command, click.Group) else ():
        if not (found := command.get_command(context, child)).hidden:
            yield from sections(found, child, context)


def page() -> str:
    return "\n".join(
        ["# Commands\n\nGenerated from `--help` by `scripts/reference.py`.\n", *sections(cli, "clew", None)]
    )


if __name__ == "__main__":
    PAGE.write_text(page(), encoding="utf-8")
