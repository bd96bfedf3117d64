from pathlib import Path
from typing import TYPE_CHECKING

import click

from clew.cli.options import agent_options

if TYPE_CHECKING:
    from clew.authoring.planning import Revision
    from clew.plan import PlanFile, Problem

_FILE = click.Path(dir_okay=False, path_type=Path)


@click.command()
@click.argument("goal", default="")
@click.option(
    "--from",
    "spec",
    metavar="SPEC",
    type=click.Path(dir_okay=False, allow_dash=True, path_type=Path),
    help="A specification, an issue or another document to plan from. `-` reads standard input.",
)
@click.option(
    "-o", "--output", metavar="PLAN", type=_FILE, help="Default: PRD.md, or to revise, the plan that ran last."
)
@click.option("--revise", is_flag=True, help="Compare the plan with the repository, and offer a diff.")
@agent_options
def command(
    goal: str,
    spec: Path | None,
    output: Path | None,
    revise: bool,
    agent: str | None,
    agent_cmd: str | None,
    model: str | None,
) -> int:
    """Have an agent draft a plan for GOAL.

    The agent reads a copy of the project. Nothing is started, and no plan is overwritten. With --revise, GOAL is
    optional, and says what to change.
    """
    import os
    import shlex

    from clew.authoring import planning
    from clew.base import errors
    from clew.base.options import Options
    from clew.cli.views.text import say

    if revise and not output and goal.lower().endswith(".md") and os.path.isfile(goal):
        goal, output = "", Path(goal)
    if not revise and not goal.strip() and not spec:
        raise click.UsageError('Say what the plan is for, as in: clew plan "Move the client to httpx"')
    folder, path = planning.find_plan_to_revise(output) if revise else (Path.cwd(), output or Path("PRD.md"))
    flags = Options(agent=agent, agent_cmd=agent_cmd, model=model)
    planner = planning.Planner(folder, flags, tell=lambda text: say((text, "dim"), err=True))
    if revise:
        revision = planning.revise(planner, goal, spec, path)
        problems = revision.problems
        _offer(revision)
    else:
        plan, problems = planning.draft(planner, goal, spec, path)
        _show(plan, problems)
        name = shlex.quote(str(path))
        say(f"\nWrote {path}. Read it, since an agent wrote its commands. Then:")
        say(f"  clew lint --checks {name}\n  clew run {name}")
    if spent := planner.consultant.usage.describe():
        say((f"Planning used {spent}.", "dim"), err=True)
    return errors.BLOCKED if any(problem.fatal for problem in problems) else errors.DONE


def _offer(revision: "Revision") -> None:
    import shlex
    import sys

    from clew.cli.views.text import say

    if not (diff := revision.diff()):
        say(f"{revision.path} needs no change.")
        return
    for line in diff:
        say((line, {"+": "green", "-": "red", "@": "cyan"}.get(line[0], "")))
    _show(revision.new, revision.problems, revision.old)
    if sys.stdin.isatty() and sys.stdout.isatty() and click.confirm(f"\nApply this to {revision.path}?"):
        revision.apply()
        say(f"Revised {revision.path}.")
    else:
        root, patch = shlex.quote(str(revision.project.root)), shlex.quote(revision.save())
        say(f"\n{revision.path} is unchanged. To take the revision:\n  git -C {root} apply --whitespace=nowarn {patch}")


def _show(plan: "PlanFile", problems: "list[Problem]", before: "PlanFile | None" = None) -> None:
    from clew.authoring.planning import permissions
    from clew.cli.views.text import say

    known = {row[1:] for row in permissions(before)} if before else set()
    if rows := [row for row in permissions(plan) if row[1:] not in known]:
        say((f"\n{'New commands' if before else 'Commands'} and permissions, none of which has been used:", "bold"))
    for where, name, value in rows:
        say(f"  {where:<8} {name:<7} " + value.replace("\n", "\n" + " " * 19))
    for problem in problems:
        say((problem.describe(plan.name), "red" if problem.fatal else "yellow"))
