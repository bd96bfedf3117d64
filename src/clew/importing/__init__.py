"""Other tools' task files (prd.json, feature lists, task-master, YAML) as plans."""

import os
from pathlib import Path
from typing import NamedTuple

from clew.errors import ClewError
from clew.files import write_atomic
from clew.importing.arrange import arrange
from clew.importing.formats import load
from clew.importing.render import render
from clew.importing.tasks import read_job
from clew.plan import Plan


class Imported(NamedTuple):
    plan: Plan
    notes: list[str]
    """What did not carry over as it was."""


def import_file(source: Path, output: Path) -> Imported:
    if os.path.lexists(output):
        raise ClewError(f"{output} exists already, and import never overwrites.", "Name another file with -o.")
    job = read_job(load(source), source)
    plan = render(job, arrange(job), str(output))
    write_atomic(output, plan.encode())
    return Imported(plan, list(dict.fromkeys(job.notes)))
