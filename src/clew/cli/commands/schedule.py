import click

_JOBS = ("run", "loop", "audit")
_DAYS = click.Choice(["mon", "tue", "wed", "thu", "fri", "sat", "sun"], case_sensitive=False)
_FORMS = click.Choice(["cron", "systemd", "github"])


@click.command(context_settings={"ignore_unknown_options": True})
@click.option("--as", "form", type=_FORMS, default="cron", show_default=True, help="What to print.")
@click.option(
    "--at", default="02:00", show_default=True, metavar="HH:MM", help="When to run, in local time. GitHub uses UTC."
)
@click.option("--on", "day", type=_DAYS, help="Run weekly, on this day. Default: every day, or Monday for an audit.")
@click.argument("arguments", metavar="[run|loop|audit] [ITS ARGUMENTS]...", nargs=-1, type=click.UNPROCESSED)
@click.pass_context
def command(context: click.Context, form: str, at: str, day: str | None, arguments: tuple[str, ...]) -> None:
    """Print a cron line, systemd timer or GitHub workflow.

    The schedule runs `clew run` unless you name another command. It is only printed: you install it yourself.

    \b
      clew schedule --at 23:30 run --max-cost 20 --deadline 07:00
      clew schedule --as systemd loop PROMPT.md --until 'make test'
      clew schedule --as github audit
    """
    from clew.authoring import schedule
    from clew.cli.views.text import say

    name, *rest = arguments if arguments and arguments[0] in _JOBS else ("run", *arguments)
    # The command parses its arguments now, so that a mistake shows today and not when the schedule fires.
    root = context.find_root()
    assert isinstance(root.command, click.Group)
    target = root.command.get_command(root, name) or context.fail(f"There is no command `{name}`.")
    given = target.make_context(name, list(rest), parent=root).params
    job = schedule.job_for([name, *rest], at, day, given)
    say({"cron": schedule.cron, "systemd": schedule.systemd, "github": schedule.github}[form](job))
    say(("\n" + "\n".join(schedule.advice(job, form)), "dim"), err=True)
