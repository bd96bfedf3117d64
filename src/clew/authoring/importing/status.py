"""Whether a task is done, open or skipped, in the many ways that files say so."""

import re
import unicodedata
from typing import Any, NamedTuple

from clew.authoring.importing.entries import TaskMapping, flat
from clew.authoring.importing.model import ImportedTask, TaskFile
from clew.base.errors import ClewError
from clew.base.text import one_line

FLAGS = (
    "passes",
    "completed",
    "done",
    "passing",
    "passed",
    "complete",
    "implemented",
    "isdone",
    "iscompleted",
    "iscomplete",
    "finished",
    "checked",
)
_DONE = ("done", "completed", "complete", "passing", "passed", "pass", "finished", "closed", "implemented", "verified")
_OPEN = ("pending", "todo", "notstarted", "open", "new", "planned", "failing")
_SKIPPED = ("cancelled", "canceled", "deferred", "skipped", "wontdo", "wontfix", "dropped", "obsolete")
_TRUTH = dict.fromkeys(("true", "yes", "y", "on", "1", "x", *_DONE), True)
_TRUTH |= dict.fromkeys(("false", "no", "n", "off", "0", *_OPEN), False)


class TaskStatus(NamedTuple):
    done: bool = False
    skip: str = ""


def named(value: Any) -> TaskStatus | None:
    """What a word such as `Done` or `✅ done` stands for, if it is known. `1` or `x` may be a code for anything."""
    word = _letters(value)
    if word in _SKIPPED:
        return TaskStatus(skip=f"it was {word}")
    return TaskStatus(word in (*_DONE, "true")) if word in (*_DONE, *_OPEN, "true", "false") else None


def of_group(entry: TaskMapping, around: TaskStatus) -> TaskStatus:
    """The status that a group gives to those of its tasks that have none. `around` is the enclosing group's."""
    flag = next((value for key in FLAGS if (value := entry.peek(key)) is not None), None)
    return named(flag) or named(entry.peek("status") or entry.peek("state")) or around


def read(entry: TaskMapping, task: ImportedTask, job: TaskFile, around: TaskStatus) -> TaskStatus:
    """A task's status. A flag such as `passes` wins over `status`. With neither, it is `around`, that of its parent."""
    flag, said = entry.take(*FLAGS), entry.take("status", "state")
    if flag is not None and _letters(flag) not in _TRUTH:
        cause = f"{job.source}: is {task.name} done? It says {one_line(flat(flag), 40)}."
        raise ClewError(cause, "Write true or false.")
    status = TaskStatus(around.done) if said is None else named(said)
    done = _TRUTH[_letters(flag)] if flag is not None else bool(status and status.done)
    if said is not None and (status is None or status.done != done):
        entry.rest["status"] = said
        how = f"the status “{one_line(flat(said), 30)}”"
        if done or status:
            job.notes.append(f"{task.name} is {'ticked' if done else 'open'}, as its flag says, despite {how}.")
        else:
            job.notes.append(f"Tasks with {how} are open.")
    if done:
        return TaskStatus(done=True)
    if _TRUTH.get(_letters(entry.peek("skip") or entry.peek("skipped"))):
        return TaskStatus(skip="it was skipped")
    return TaskStatus(skip=status.skip if status and status.skip else around.skip)


def _letters(value: Any) -> str:
    return re.sub(r"[\W_]", "", unicodedata.normalize("NFKC", str(value)).lower())
