from pathlib import Path

import click


@click.command()
@click.argument("plan", required=False, type=click.Path(dir_okay=False, path_type=Path))
def command(plan: Path | None) -> None:
    """Edit the plan in your editor, even during a run.

    You edit a copy. Whatever the run ticks meanwhile is kept. PLAN is the one that ran last unless you name another.
    """
    import tempfile

    from clew.cli.views.text import say
    from clew.errors import ClewError
    from clew.loop import control

    target = control.find(plan)
    control.refuse_own_agent(target.repo)
    before = target.data()
    copy = Path(tempfile.mkdtemp(prefix="clew-edit-")) / Path(target.plan).name
    copy.write_bytes(before)
    click.edit(filename=str(copy))
    after = copy.read_bytes()
    try:
        say("Nothing was changed." if after == before else control.edit(target, before, after))
    except ClewError as error:
        raise ClewError(str(error), f"The plan is unchanged. Your version is in {copy}") from None
    copy.unlink()
