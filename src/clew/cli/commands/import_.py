from pathlib import Path

import click


@click.command("import")
@click.argument("file", type=click.Path(dir_okay=False, path_type=Path))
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
    """Convert a prd.json, feature list, task-master or YAML task file to a plan.

    Order, status and dependencies are kept, and acceptance criteria become checks for the reviewer.
    """
    import shlex

    from clew.cli.views.text import say
    from clew.importing import import_file
    from clew.text import count

    plan, notes = import_file(file, output)
    actions = [box for box in plan.outline.actions if not box.children]
    done, left = sum(box.done for box in actions), sum(box.open for box in actions)
    skipped = f", {len(actions) - done - left} skipped" if len(actions) > done + left else ""
    sizes = f"{count(len(actions), 'action')} in {count(len(plan.outline.phases), 'phase')}"
    lines = [f"Wrote {output}: {sizes} ({done} done, {left} open{skipped}).", *(f"  {note}" for note in notes[:12])]
    lines += [f"  And {count(len(notes) - 12, 'more note')} like these."] if len(notes) > 12 else []
    lines.append("It has no gate: add your test command under the title, as - Gate: `pytest -q`")
    lines.append(f"Then: clew lint {shlex.quote(str(output))} && clew run {shlex.quote(str(output))}")
    say("\n".join(lines))
