"""What happens when a person adds an entry: it is filed, it retires what it replaces, and its rival is pointed out."""

import re
from datetime import datetime

from clew.memory import filing, logs, positions, retiring, starters, untangling
from clew.memory.draft import MemoryDraft
from clew.memory.notes import Entry, label_of, wording

_ARCHIVED_MONTHS = 3


def add(draft: MemoryDraft, kind: str, text: str, replaces: str | None, now: datetime, option: str) -> filing.Filed:
    """`text` has been validated. `option` is the flag that names the memory's scope in a command."""
    line, today = filing.flat(text), now.date()
    made = starters.add_agents_files(draft)
    remarks = [f"Made {' and '.join(made)}."] if made else []
    remarks += untangling.untangle(draft) + positions.clear_finished(draft)
    if replaces is not None:
        remarks.append(retiring.retire(draft, retiring.choose(draft, replaces, kind=kind, besides=line), today, line))
    if filing.kind_of(kind, line) == "next":
        while last := _next_action_besides(draft, line):
            remarks.append(retiring.retire(draft, [last], today))
    retiring.revive(draft, line)
    if kind == "log":
        filed = logs.add(draft, logs.from_text(text), now)
    elif (kind, draft.layout.shape) == ("dead-end", "index"):
        filed = logs.add_dead_end(draft, line, now)
    else:
        filed = filing.file(draft, kind, line, now)
        remarks += _about_a_rival(draft, filed.path, line, option) if filed.added and replaces is None else []
    return filed._replace(remarks=(*filed.remarks, *remarks))


def _next_action_besides(draft: MemoryDraft, line: str) -> Entry | None:
    """A list of next steps that a person keeps by hand is theirs to prune. A single one is the next action."""
    found = [entry for path in draft.layout.homes("next") for entry in draft.note(path).entries]
    found = [
        entry for entry in found if entry.kind == "next" and not entry.plan and wording(entry.text) != wording(line)
    ]
    by_hand = [entry for entry in found if not entry.filed]
    alone = [entry for entry in by_hand if len(by_hand) == 1 and "\n" not in entry.text]
    alone = [e for e in alone if label_of(e.text) or (e.under and re.search(r"(?i)\bnext\b", e.under[-1].title))]
    return next((entry for entry in found if entry.filed or entry in alone), None)


def _about_a_rival(draft: MemoryDraft, path: str, line: str, option: str) -> list[str]:
    from clew.memory import rivals

    layout = draft.layout
    archives = [each for each in layout.paths if each.startswith(f"{layout.archive}/") and each != layout.retired]
    own = (file.path for file in layout.curated if not file.is_guest and layout.owner(file.path) == layout.agent)
    others = rivals.statements(draft, list(dict.fromkeys([*sorted(archives)[-_ARCHIVED_MONTHS:], *own, path])))
    new = next(
        (entry for entry in reversed(others) if entry.path == path and wording(entry.text) == wording(line)), None
    )
    return rivals.advice_on(new, others, option) if new else []
