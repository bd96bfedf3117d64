"""The notes that a person has left for a plan or a loop, whether a run has taken them yet or not."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from clew.base.errors import ClewError
from clew.base.text import one_line
from clew.engine import inbox
from clew.engine.jobs.loop.state import LoopState
from clew.plan import PlanFile
from clew.repo import journal
from clew.repo.git import Repo

_LISTED = 10


class PersonsNote(NamedTuple):
    text: str
    key: str | None = None
    about: str = ""
    """With the one before it: the key and the id of the box or phase that it is for, unless it is for all."""
    waiting: Path | None = None
    """Its file in the inbox, if no run has taken it yet."""


def standing(repo: Repo, path: str, plan: PlanFile | None) -> list[PersonsNote]:
    """Those that later prompts will have. `plan` is None for a loop."""
    if plan:
        records = {key: record for key, record in plan.state.records.items() if key in plan.keyed}
        notes = [PersonsNote(text) for text in plan.state.notes]
        notes += [PersonsNote(text, key, plan.keyed[key].id) for key in records for text in records[key].notes]
    else:
        name = journal.loop_name(repo, path)
        notes = [PersonsNote(str(text)) for text in LoopState.of(repo, name).notes] if name else []
    for file, message in inbox.waiting(repo, path):
        if message["kind"] == "tell":
            part = plan.keyed.get(message.get("key") or "") if plan else None
            notes.append(PersonsNote(message["text"], message.get("key"), part.id if part else "", file))
        elif message["kind"] == "withdraw":
            notes = [note for note in notes if (note.text, note.key) != (message["text"], message.get("key"))]
    return notes


def pick(notes: Sequence[PersonsNote], words: str) -> PersonsNote:
    """The one note that is these words, or else that has them."""
    wanted = " ".join(words.split()).casefold()
    flat = {note: " ".join(note.text.split()).casefold() for note in notes}
    found = [note for note in notes if flat[note] == wanted] or [note for note in notes if wanted in flat[note]]
    if wanted and len({(note.text, note.key) for note in found}) == 1:
        return found[-1]
    if not notes:
        raise ClewError("There is no note to withdraw.")
    listed = "".join(f"\n  {note.about or 'all'}: {one_line(note.text, 200)}" for note in (found or notes)[-_LISTED:])
    if not wanted:
        raise ClewError(f"Give a few words of the note. The notes are:{listed}")
    if found:
        raise ClewError(f"More than one note has those words:{listed}", "Give more of its words, or add --action.")
    raise ClewError(f"No note has those words. The notes are:{listed}")
