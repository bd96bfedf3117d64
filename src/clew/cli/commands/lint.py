from pathlib import Path

import click

from clew.cli.options import plan_argument


@click.command()
@plan_argument
@click.option(
    "--checks", is_flag=True, help="Also run each check in a copy, and list those that pass already or cannot run."
)
def command(plan: Path, checks: bool) -> int:
    """Find mistakes and risks in a plan.

    It exits 2 if there is an error, which would stop a run, and 0 if there are only warnings.
    """
    from clew.base.config import agent_names
    from clew.base.text import count
    from clew.cli.views.text import say
    from clew.engine.jobs.plan import inputs
    from clew.plan import PlanFile
    from clew.plan.lint import lint

    read = PlanFile.read(plan)
    known = agent_names(plan.parent, lambda fault: say((f"warning: {fault.cause} {fault.fix}", ""), err=True))
    problems = sorted(lint(read, known) + inputs.of_plan_at(plan, read))
    if checks and not any(problem.fatal for problem in problems):
        from clew.engine.jobs.plan.dry_run import try_checks

        problems = sorted(problems + try_checks(plan))
    for problem in problems:
        say((problem.describe(str(plan)), "red" if problem.fatal else ""))
    errors, outline = sum(problem.fatal for problem in problems), read.outline
    contents = (
        count(len(outline.phases), "phase"),
        count(len(outline.actions), "action"),
        count(len(outline.criteria), "criterion", "criteria"),
    )
    found = f"{count(errors, 'error')}, {count(len(problems) - errors, 'warning')}" if problems else "no problems"
    say(f"{plan}: {', '.join(contents)}; {found}.")
    return 2 if errors else 0
