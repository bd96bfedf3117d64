"""Converting other tools' task files into plans."""

import os
from pathlib import Path
from typing import Any, NamedTuple

from clew.authoring.importing import beads, formats, markdown
from clew.authoring.importing.arrange import arrange
from clew.authoring.importing.model import draft_instead
from clew.authoring.importing.render import render
from clew.authoring.importing.tasks import read_job
from clew.base.errors import ClewError
from clew.base.files import write_atomic
from clew.plan import PlanFile
from clew.repo import extracting


class Imported(NamedTuple):
    plan: PlanFile
    notes: list[str]
    """Messages for the user about whatever had to be changed or could not be carried over."""


def import_file(source: Path, output: Path) -> Imported:
    """Convert `source`, and write the plan to `output`, which must not exist."""
    if os.path.lexists(output):
        raise ClewError(f"{output} exists already, and import never overwrites.", "Name another file with -o.")
    notes: list[str] = []
    job = read_job(_data_of(source, notes), source)
    plan = render(job, arrange(job), str(output))
    write_atomic(output, plan.encode())
    return Imported(plan, list(dict.fromkeys([*notes, *job.notes])))


def _data_of(source: Path, notes: list[str]) -> Any:
    """What a file says, in the shape that a task file in JSON would have."""
    if extracting.is_document(source) or extracting.is_web_page(source):
        raise ClewError(f"{source} is a document, and not a list of tasks.", draft_instead(source))
    text = formats.read_text(source)
    if source.suffix.lower() in (".md", ".markdown", ".xml"):
        return markdown.read(text, source, notes)
    data = formats.parse(text, source)
    return beads.read(data, notes) if beads.is_export(data) else data
