import sys
from pathlib import Path
from typing import Any

import click

from clew.cli.options import COUNT, DOLLARS, DURATION, agent_options, json_option, plan_argument


@click.command()
@plan_argument
@click.option("--runs", type=click.IntRange(1, 100), default=4, metavar="N", help="Of each arm. Default: 4.")
@click.option("--judge", "judges", metavar="COMMAND", multiple=True, help="A check that no agent is told. May repeat.")
@agent_options
@click.option("--max-cost", type=DOLLARS, help="For one run of one arm. Default: the plan's own, else 5.")
@click.option("--max-tokens", type=COUNT, help="For one run of one arm.")
@click.option("--max-time", type=DURATION, help="For one run of one arm.")
@click.option("--timeout", type=DURATION, help="For each action or check. Default: 30m.")
@click.option("--sandbox", is_flag=True, help="Let agents and checks write only to their clone.")
@click.option(
    "--out",
    type=click.Path(file_okay=False, path_type=Path),
    help="For results.json and plot.svg. Default: a new folder in .git/clew/compare.",
)
@click.option("--yes", "-y", is_flag=True, help="Spend without asking.")
@json_option
def command(
    plan: Path,
    runs: int,
    judges: tuple[str, ...],
    max_time: float | None,
    out: Path | None,
    yes: bool,
    as_json: bool,
    **flags: Any,
) -> None:
    """Measure the loop against one long session, on your own plan.

    Both arms get the same plan, commit, agent and budget, in throw-away clones, and are scored by the plan's checks.
    It states the most that it may spend, and asks first. It never runs an action that needs approval.
    """
    from clew.base.errors import ClewError
    from clew.base.options import Options
    from clew.cli.views import comparison as view
    from clew.learning.compare.experiment import Experiment
    from clew.learning.compare.terms import terms_for

    terms = terms_for(plan, Options(**flags), runs, judges, max_time)
    experiment = Experiment(terms, out, view.show_progress)
    view.show_terms(terms, experiment.results, err=as_json)
    if not yes and not (sys.stdin.isatty() and click.confirm("Go ahead?", err=True)):
        raise ClewError("Nothing was started.", "To agree without being asked, add --yes.")
    try:
        experiment.run()
    finally:
        if experiment.results.trials:
            view.show_results(experiment.results, experiment.folder, as_json)
