from pathlib import Path

import click

from clew.cli.options import FILE

_MAX_NOTES = 12


@click.command("import")
@click.argument("file", type=FILE)
@click.option(
    "-o",
    "--output",
    metavar="PLAN",
    default="PRD.md",
    show_default=True,
    type=click.Path(path_type=Path),
    help="The plan to write. It must not exist yet.",
)
def command(file: Path, output: Path) -> None:
    """Convert another tool's task file to a plan.

    It reads prd.json, feature lists, task-master, YAML, beads' JSON Lines, Cursor's todos, GSD's XML tasks, and
    markdown with numbered headings. Order, status and dependencies are kept, and acceptance criteria become checks
    for the reviewer.
    """
    import shlex

    from clew.authoring.importing import import_file
    from clew.base.text import count
    from clew.cli.views.text import say

    plan, notes = import_file(file, output)
    actions = [box for box in plan.outline.actions if not box.children]
    done, left = sum(box.done for box in actions), sum(box.open for box in actions)
    skipped = f", {len(actions) - done - left} skipped" if len(actions) > done + left else ""
    sizes = f"{count(len(actions), 'action')} in {count(len(plan.outline.phases), 'phase')}"
    say(f"Wrote {output}: {sizes} ({done} done, {left} open{skipped}).")
    for note in notes[:_MAX_NOTES]:
        say(f"  {note}")
    if len(notes) > _MAX_NOTES:
        say(f"  And {count(len(notes) - _MAX_NOTES, 'more note')} like these.")
    say("It has no gate yet. Add your test command under the title, in a line such as: - Gate: `pytest -q`")
    say(f"Then: clew lint {shlex.quote(str(output))} && clew run {shlex.quote(str(output))}")
