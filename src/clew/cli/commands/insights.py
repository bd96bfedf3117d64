import click

from clew.cli.options import json_option


@click.group("insights", invoke_without_command=True)
@json_option
@click.pass_context
def command(context: click.Context, as_json: bool) -> None:
    """Approve or dismiss what one workstream should know from another."""
    if not context.invoked_subcommand:
        context.invoke(list_, as_json=as_json)
    context.default_map = {"list": {"as_json": as_json}}  # `--json` may come before `list`.


@command.command("list")
@json_option
def list_(as_json: bool) -> None:
    """Show each insight, the pending ones with their evidence. This is the default."""
    from clew.cli.views.learning import print_json, show_insights
    from clew.learning import insights, shelf

    found = insights.load(shelf.project_root())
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
    from clew.learning import insights, shelf

    root = shelf.project_root()
    for name in names:
        say(insights.decide(root, name, approve))
