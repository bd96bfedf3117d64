from pathlib import Path

import click

from clew.cli.options import json_option, plan_argument


@click.command()
@plan_argument
@click.option("--all", "every", is_flag=True, help="Every plan in the repository, by workstream.")
@json_option
def command(plan: Path, every: bool, as_json: bool) -> None:
    """Show where a plan stands.

    It changes nothing, and for one plan needs no repository. With --all, plans that wait for a person come first.
    """
    if every:
        if click.get_current_context().get_parameter_source("plan") is not click.core.ParameterSource.DEFAULT:
            raise click.UsageError("Give a plan or --all, not both.")
        _show_all(as_json)
        return
    import json

    from clew.loop.onlooker import read_plan, remarks
    from clew.loop.status import status_of

    read = read_plan(plan)
    if as_json:
        click.echo(json.dumps(status_of(read).to_json(), indent=2))
    else:
        from clew.cli.views.plans import show_status

        show_status(read, status_of(read), remarks(plan))


def _show_all(as_json: bool) -> None:
    import json

    from clew.cli.views.overview import show_overview
    from clew.git import Repo
    from clew.report.overview import Survey

    repo = Repo.open(Path.cwd())
    entries = Survey(repo).entries()
    if as_json:
        click.echo(json.dumps({"version": 1, "plans": [entry.to_json() for entry in entries]}, indent=2))
    else:
        show_overview(entries, repo.root)
