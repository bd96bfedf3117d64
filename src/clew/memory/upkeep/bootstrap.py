"""Filling a new memory from a codebase: what its manifests state, and then what an agent reads there."""

from collections.abc import Iterable, Iterator
from datetime import datetime
from pathlib import Path

from clew import agents
from clew.agents.consultant import Consultant
from clew.agents.labels import LabelParser
from clew.base.errors import ClewError
from clew.base.text import count
from clew.memory import Memory, filing, logs, manifests
from clew.memory.draft import editing

_KINDS = ("project", "state", "next", "architecture", "convention", "constraint", "decision", "tool", "fact", "blocker")
_MAX_NOTES_OF_A_KIND = 12
_PROMPT = """\
You are writing the first memory of the project in this folder: the notes that every new agent will read before it
starts. Read the README, the layout, the main source files, the tests and the CI settings. Change nothing.

Then answer with one line for each note, in these forms. Each may repeat; leave out any that you have no evidence for.

Project: what it is, who it is for, and the goal
State: what works today, and what is unfinished
Next: the next piece of work, if the repository says
Architecture: a main part, where it lives (`path`), and what it is for
Convention: a habit of naming, style or testing that the code really follows
Constraint: something that must hold
Decision: a choice that was made, and the stated reason
Tool: a command that people run here, in backticks, and what for
Fact: anything else that a newcomer would lose time finding
Blocker: something that stops the work

Write at most 30 lines, each one sentence. Say what cannot be seen at a glance, do not guess, and never copy a secret.

The memory already holds this, so do not repeat it:

{briefing}
"""


def bootstrap(root: Path, layout: str | None, consultant: Consultant) -> Iterator[str]:
    """Fill the memory, yielding a line of progress for each step. The manifests' facts are saved first."""
    memory = Memory(root, agent="")
    yield from (f"Made {path}" for path in memory.init(layout))
    paths = _add_notes(root, manifests.facts(root))
    yield f"From the manifests: {count(len(paths), 'entry', 'entries')}."
    if consultant.is_chosen or agents.installed():
        yield "Asking an agent to read the codebase…"
        with consultant.project_copy() as copy:
            answer = consultant.ask(_PROMPT.format(briefing=memory.brief()), role="memory", copy=copy)
        from_agent = _add_notes(root, _parse_notes(answer))
        paths += from_agent
        yield f"From the agent: {count(len(from_agent), 'entry', 'entries')}."
    else:
        yield "No agent is installed, so the goal, architecture and conventions are left for you, or for a later run."
    if not paths:
        yield "Nothing new was found. Fill in the files by hand, and correct what is there."
        return
    with editing(root) as draft:
        details = [("Result", f"{count(len(paths), 'entry', 'entries')}, inferred and not yet confirmed by a person")]
        details.append(("Next", "a person reads the memory and corrects it"))
        note = logs.add(draft, logs.LogEntry("Filled the memory from the codebase", details), datetime.now())
    yield f"Wrote the first session note in {note.path}."
    yield f"Please read and correct {', '.join(dict.fromkeys(paths))}: every agent will trust what they say."


def _parse_notes(answer: str) -> Iterator[tuple[str, str]]:
    """The kind and text of each note in the answer, without lines that only echo the prompt."""
    found = LabelParser(*_KINDS).parse(answer)
    for kind in _KINDS:
        texts = [each.value for each in found if each.name == kind and each.value]
        yield from ((kind, text) for text in texts[:_MAX_NOTES_OF_A_KIND] if f": {text}\n" not in _PROMPT)


def _add_notes(root: Path, notes: Iterable[tuple[str, str]]) -> list[str]:
    """Add the notes, and return the file that each new one went to. Unsafe notes, such as secrets, are skipped."""
    paths = []
    with editing(root) as draft:
        for kind, text in notes:
            try:
                filing.validate(text)
            except ClewError:
                continue
            filed = filing.file(draft, kind, filing.flat(text, 500), datetime.now())
            paths += [filed.path] if filed.added else []
    return paths
