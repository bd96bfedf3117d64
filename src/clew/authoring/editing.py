"""`clew edit`: editing a copy of a plan, so that a run can keep ticking boxes in the real one."""

import tempfile
from collections.abc import Callable
from pathlib import Path

from clew.base.errors import ClewError
from clew.engine.steering import control


def edit_plan(plan: Path | None, open_editor: Callable[[Path], object]) -> str:
    """Returns what to tell the person. If the edit is refused, the copy is kept so that their work is not lost."""
    target = control.find(plan)
    control.refuse_own_agent(target.repo)
    before = target.data()
    copy = Path(tempfile.mkdtemp(prefix="clew-edit-")) / Path(target.plan).name
    copy.write_bytes(before)
    open_editor(copy)
    after = copy.read_bytes()
    try:
        message = "Nothing was changed." if after == before else control.edit(target, before, after)
    except ClewError as error:
        raise ClewError(str(error), f"The plan is unchanged. Your version is in {copy}") from None
    copy.unlink()
    return message
