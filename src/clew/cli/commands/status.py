from pathlib import Path

import click

from clew.cli.options import json_option, plan_argument


@click.command()
@plan_argument
@json_option
def command(plan: Path, as_json: bool) -> None:
    """Show where a plan stands.

    It changes nothing, and needs no repository.
    """
    import json

    from clew.loop.status import status_of
    from clew.plan import Plan

    read = Plan.read(plan)
    if as_json:
        click.echo(json.dumps(status_of(read).to_json(), indent=2))
    else:
        from clew.cli.views.plans import show_status

        show_status(read, status_of(read))
