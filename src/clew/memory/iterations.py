"""The memory's part in a run: what goes in a prompt, and what an iteration's report adds.

Nothing here writes a memory file. Functions return the new contents, which the engine commits and then writes.
"""

from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from datetime import date, datetime
from functools import cache
from pathlib import Path
from typing import NamedTuple

from clew.base.errors import ClewError
from clew.base.files import decode, read_bytes
from clew.base.secrets import mask
from clew.base.text import head, size
from clew.memory import filing, hygiene, restoring, retiring
from clew.memory.briefing import BriefingEntries, name_left_out
from clew.memory.draft import MemoryDraft
from clew.memory.kinds import OF_THE_MOMENT
from clew.memory.layout import find
from clew.memory.notes import Entry
from clew.memory.packing import pack
from clew.memory.progress import is_report_on, stamp_for
from clew.memory.staleness import Doubter

_REQUEST = (
    "If your work makes something in these memory files untrue, correct it there as part of the work, "
    "but do not write the log: your report is filed for you."
)
_REPORTED = {"decision": "Decision", "dead-end": "Dead end", "lesson": "Lesson"}
_RECENT_SHARE = 0.35
_SETTLED_SHARE = 0.3
_BATCH = 5
"""Reported entries move to a prompt's lasting part this many at a time, so that providers' caches of it stay valid."""
_MAX_OF_A_KIND = 8
_LAST_REPORTS = 6
_RECENT_LOGS = 60


class PromptMemory(NamedTuple):
    """The memory for one prompt. `lasting` rarely changes, and goes near the start so that providers can cache it."""

    lasting: str
    recent: str
    left_out: list[str]


class Filing(NamedTuple):
    """What the memory records about one iteration. `accepted` says that its work was committed."""

    task: str
    result: str
    summary: str
    next_action: str
    decisions: Sequence[str] = ()
    dead_ends: Sequence[str] = ()
    lessons: Sequence[str] = ()
    accepted: bool = False


def has_memory(root: Path) -> bool:
    return find(root) is not None


def is_memory_file(root: Path, path: str) -> bool:
    layout = find(root) if path.lower().endswith(".md") else None
    return layout is not None and layout.holds(path)


def files_in_use(root: Path) -> list[str]:
    """The memory files that filing a report is likely to change."""
    layout = find(root)
    return [*(file.path for file in layout.curated), *layout.logs[-1:]] if layout else []


def refuse_unreadable_files(root: Path) -> None:
    """Raise for a memory file that is too large or is not text, before a run spends anything without it."""
    for path in files_in_use(root):
        if (root / path).is_file():
            decode(read_bytes(root / path), path)


def for_prompt(root: Path, task: str, budget: int, known: Iterable[str] = (), plan: str = "") -> PromptMemory:
    """The memory for a task's prompt, in at most `budget` bytes. `lasting` depends on neither the task nor the time.

    `known` are lessons that the prompt has already, from its plan's learnings. It also has the progress of `plan`.
    """
    if not (layout := find(root)):
        return PromptMemory("", "", [])
    restoring.remember_logs(layout)
    material = BriefingEntries(layout, date.today(), _doubter(root))
    said = {text.removeprefix("Dead end: ") for text in known}
    repeats = {entry for entry in material.curated if entry.filed and entry.body.removeprefix("Dead end: ") in said}
    standing, settled, moving = _by_how_often_they_change([entry for entry in material.curated if entry not in repeats])
    recent_room = int(budget * _RECENT_SHARE)
    room = budget - recent_room - size(_REQUEST) - 4
    first = pack(material.marked(standing), int(room * (1 - _SETTLED_SHARE)) if settled else room)
    second = pack(material.marked(settled), room - size(first.text))
    lasting = "\n\n".join(filter(None, (_REQUEST, first.text, second.text)))

    logs = material.logs(recent_room // 2)
    reports = [at for at, entry in enumerate(logs) if "\n  - Result: " in entry.text]
    since = reports[-_LAST_REPORTS] if len(reports) > _LAST_REPORTS else 0
    entries = material.marked(moving + material.called_for(task)) + logs[since:]
    matches = material.matches(task, [*first.kept, *second.kept, *entries, *repeats])
    entries = [entry for entry in entries if not _is_progress_of(plan, entry)] + matches
    today = f"Today is {material.today}."
    third = pack(entries, recent_room - size(today) - 2)
    left_out: dict[str, int] = {}
    for path, number in (item for packed in (first, second, third) for item in packed.left_out.items()):
        left_out[path] = left_out.get(path, 0) + number
    return PromptMemory(
        head(lasting, budget - recent_room),
        head(f"{today}\n\n{third.text}".rstrip(), recent_room),
        name_left_out(left_out) + material.unreadable,
    )


def _is_progress_of(plan: str, entry: Entry) -> bool:
    """Whether it is a report, a state or a next action that a run of this plan has filed."""
    is_position = bool(entry.plan) and entry.kind in ("state", "next") and entry.body.startswith(f"{plan}: ")
    return bool(plan) and (is_report_on(f"{plan} ", entry) or is_position)


@cache
def _doubter(root: Path) -> Doubter:
    """The same Doubter for a whole run, since it remembers git's answers."""
    return Doubter()


def _by_how_often_they_change(entries: Sequence[Entry]) -> tuple[list[Entry], list[Entry], list[Entry]]:
    """Three lists: entries that a run never changes, older reported ones, and those that any iteration may change."""
    taught = {kind: [e for e in entries if e.filed and e.kind == kind] for kind in _REPORTED}
    settled = {entry for found in taught.values() for entry in found[: len(found) // _BATCH * _BATCH]}
    standing: list[Entry] = []
    moving: list[Entry] = []
    for entry in entries:
        if entry.kind in ("state", "next", "blocker", "session") or (entry.filed and entry.kind in OF_THE_MOMENT):
            moving.append(entry)
        elif entry not in settled:
            (moving if entry.filed and entry.kind in _REPORTED else standing).append(entry)
    return standing, [entry for entry in entries if entry in settled], moving


def file_report(root: Path, report: Filing) -> dict[str, bytes]:
    """The files that change when an iteration's report is filed."""
    if not (layout := find(root)):
        return {}
    restored = restoring.restore_untracked_logs(root)
    draft, now = MemoryDraft(layout, restored, skip_unreadable=True), datetime.now()
    said = zip(_REPORTED, (report.decisions, report.dead_ends, report.lessons), strict=True)
    taught = [(kind, text) for kind, texts in said for text in _safe_lines(texts)]
    # A choice made in rejected work is not the project's decision.
    taught = [(kind, text) for kind, text in taught if report.accepted or kind != "decision"]
    details = [f"Result: {_line('. '.join(filter(None, (report.result.rstrip('.'), report.summary))))}"]
    details += [f"{_REPORTED[kind]}: {text}" for kind, text in taught]
    details += [f"Next: {_line(report.next_action, 200)}"] if report.next_action else []
    # A file that cannot be written, for its encoding, must not stop a run. The commit holds the report too.
    with suppress(ClewError):
        filing.log(draft, _line(report.task, 200), details, now)
    for kind, text in taught if report.accepted else ():
        if (kind, layout.name) != ("dead-end", "index"):  # There the session is their place.
            with suppress(ClewError):
                filing.file(draft, kind, text, now)
    return _committable(restored | draft.changes())


def withdraw_report(root: Path, task: str, summary: str, taught: Sequence[str]) -> dict[str, bytes]:
    """The files that change when an iteration is undone. `task` is how its entry in the log starts."""
    if not (layout := find(root)):
        return {}
    draft, lessons = MemoryDraft(layout, skip_unreadable=True), set(_safe_lines(taught))
    paths = [path for path in layout.paths if path != layout.retired and not layout.is_log(path)]
    filed = [entry for path in paths for entry in draft.note(path).entries if entry.filed and entry.body in lessons]
    logs = [path for path in layout.homes("log") if layout.name == "bank"] or layout.logs[-_RECENT_LOGS:]
    reports = [
        entry
        for path in logs
        for entry in draft.note(path).entries
        if entry.body.startswith(task) and _line(summary)[:100] in entry.text
    ]
    with suppress(ClewError):
        retiring.record(draft, [*filed, *reports[-1:]], date.today())
        draft.remove(filed)
    return _committable(draft.changes())


def refresh_state(
    root: Path,
    plan: str,
    state: str,
    next_action: str,
    blockers: Sequence[str],
    over: Mapping[str, bytes] | None = None,
) -> dict[str, bytes]:
    """The files that change when a plan's state, next action and blockers are updated.

    An unchanged line keeps its date.
    """
    if not (layout := find(root)):
        return {}
    draft, now = MemoryDraft(layout, over, skip_unreadable=True), datetime.now()
    stamp = stamp_for(plan)
    said = {"state": [state], "next": [next_action], "blocker": blockers[:_MAX_OF_A_KIND]}
    lines = [(kind, _line(f"{plan}: {text}")) for kind, texts in said.items() for text in texts if text.strip()]
    # A file that cannot be written, for its encoding, must not stop a run.
    with suppress(ClewError):
        _replace_plan_entries(draft, stamp, list(dict.fromkeys(lines)), now)
    return _committable(draft.changes())


def _replace_plan_entries(draft: MemoryDraft, stamp: str, lines: list[tuple[str, str]], now: datetime) -> None:
    """Make `lines` this plan's entries. A new line replaces an old one in place where it can, to save parsing."""
    layout = draft.layout
    homes = (path for kind in ("state", "next", "blocker") for path in layout.homes(kind))
    paths = dict.fromkeys([*homes, *(file.path for file in layout.curated if file.always)])
    earlier = [entry for path in paths for entry in draft.note(path).entries if entry.plan == stamp]
    outdated = [entry for entry in earlier if (entry.kind, entry.body) not in lines]
    swaps, added = {}, []
    for kind, text in lines:
        if any((entry.kind, entry.body) == (kind, text) for entry in earlier):
            continue
        if old := next((entry for entry in outdated if entry.kind == kind and entry not in swaps), None):
            swaps[old] = filing.stamped(kind, text, now.date(), stamp)
        else:
            added.append((kind, text))
    draft.rewrite(swaps)
    draft.remove(entry for entry in outdated if entry not in swaps)
    for kind, text in added:
        filing.file(draft, kind, text, now, plan=stamp)
    for path in sorted({entry.path for entry in swaps}):
        filing.enforce_cap(draft, path, now.date(), keep="")


def _line(text: str, limit: int = 400) -> str:
    return filing.flat(mask(text, wary=True), limit)


def _safe_lines(texts: Sequence[str]) -> list[str]:
    masked = (mask(text, wary=True) for text in texts)
    lines = (filing.flat(text, 400) for text in masked if not any(hygiene.faults(text, one_entry=True)))
    return list(dict.fromkeys(filter(None, lines)))[:_MAX_OF_A_KIND]


def _committable(files: Mapping[str, bytes]) -> dict[str, bytes]:
    """Without the files that are links to somewhere outside the repository, which no commit can hold."""
    return {path: data for path, data in files.items() if not path.startswith("../")}
