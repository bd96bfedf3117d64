from pathlib import Path

import click

from clew.cli.options import json_option


def _root() -> Path:
    from clew.learning import shelf

    return shelf.project_root(Path.cwd())


@click.group("insights", invoke_without_command=True)
@json_option
@click.pass_context
def command(context: click.Context, as_json: bool) -> None:
    """Approve or dismiss what one workstream should know from another."""
    if not context.invoked_subcommand:
        context.invoke(list_, as_json=as_json)


@command.command("list")
@json_option
def list_(as_json: bool) -> None:
    """Show each insight, the pending ones with their evidence. This is the default."""
    from clew.cli.views.learning import print_json, show_insights
    from clew.learning import insights

    found = insights.load(_root())
    print_json([insight._asdict() for insight in found]) if as_json else show_insights(found)


@command.command()
@click.argument("names", metavar="NAME...", nargs=-1, required=True)
def approve(names: tuple[str, ...]) -> None:
    """Add insights to the memory. The start of a name will do."""
    _decide(names, approve=True)


@command.command()
@click.argument("names", metavar="NAME...", nargs=-1, required=True)
def dismiss(names: tuple[str, ...]) -> None:
    """Turn insights down. No audit proposes them again."""
    _decide(names, approve=False)


def _decide(names: tuple[str, ...], *, approve: bool) -> None:
    from clew.cli.views.text import say
    from clew.learning import insights

    root = _root()
    for name in names:
        say(insights.decide(root, name, approve))
