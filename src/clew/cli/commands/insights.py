import click

from clew.cli.options import json_option


@click.group("insights", invoke_without_command=True)
@json_option
@click.pass_context
def command(context: click.Context, as_json: bool) -> None:
    """Review lessons that apply across workstreams.

    An insight is something learned in one workstream that matters to another. `clew audit` proposes them, and you
    approve or dismiss each.
    """
    if not context.invoked_subcommand:
        context.invoke(list_, as_json=as_json)
    context.default_map = {"list": {"as_json": as_json}}  # `--json` may come before `list`.


@command.command("list")
@json_option
def list_(as_json: bool) -> None:
    """List the insights, with the evidence for pending ones. This is the default."""
    from clew.cli.views.learning import show_insights
    from clew.cli.views.text import print_json
    from clew.learning import insights, rule_files

    root = rule_files.project_root()
    found, faults = insights.load(root), insights.faults(root)
    if as_json:
        print_json([insight._asdict() for insight in found])
    elif found or not faults:
        show_insights(found)
    rule_files.refuse(faults)


@command.command()
@click.argument("names", metavar="NAME...", nargs=-1, required=True)
def approve(names: tuple[str, ...]) -> None:
    """Add insights to the memory. The start of a name is enough."""
    _decide(names, approve=True)


@command.command()
@click.argument("names", metavar="NAME...", nargs=-1, required=True)
def dismiss(names: tuple[str, ...]) -> None:
    """Reject insights, or take approved ones out of the memory. No audit will propose them again."""
    _decide(names, approve=False)


def _decide(names: tuple[str, ...], *, approve: bool) -> None:
    from clew.cli.views.text import say
    from clew.learning import insights, rule_files

    root = rule_files.project_root()
    for name in names:
        say(insights.decide(root, name, approve))
