"""Converting other tools' task files (prd.json, feature lists, task-master, YAML) into plans."""

import os
from pathlib import Path
from typing import NamedTuple

from clew.authoring.importing.arrange import arrange
from clew.authoring.importing.formats import load
from clew.authoring.importing.render import render
from clew.authoring.importing.tasks import read_job
from clew.base.errors import ClewError
from clew.base.files import write_atomic
from clew.plan import PlanFile


class Imported(NamedTuple):
    plan: PlanFile
    notes: list[str]
    """Messages for the user about whatever had to be changed or could not be carried over."""


def import_file(source: Path, output: Path) -> Imported:
    """Convert `source`, and write the plan to `output`, which must not exist."""
    if os.path.lexists(output):
        raise ClewError(f"{output} exists already, and import never overwrites.", "Name another file with -o.")
    job = read_job(load(source), source)
    plan = render(job, arrange(job), str(output))
    write_atomic(output, plan.encode())
    return Imported(plan, list(dict.fromkeys(job.notes)))
