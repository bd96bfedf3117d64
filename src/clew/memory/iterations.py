"""Memory as the loop uses it. Nothing here writes a memory file: the loop commits the contents, then writes them."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from datetime import date, datetime
from pathlib import Path
from typing import NamedTuple

from clew.errors import ClewError
from clew.memory import filing, hygiene
from clew.memory.briefing import Material, name_left_out
from clew.memory.draft import Draft, readable
from clew.memory.kinds import OF_THE_MOMENT
from clew.memory.layout import Layout, find
from clew.memory.notes import Entry, parse
from clew.memory.packing import pack
from clew.secrets import mask
from clew.text import head, size, split_lines

_REQUEST = (
    "If your work makes something in these memory files untrue, correct it there as part of the work, "
    "but do not write the log: your report is filed for you."
)
_REPORTED = {"decision": "Decision", "dead-end": "Dead end", "lesson": "Lesson"}
_RECENT_SHARE = 0.35
_SETTLED_SHARE = 0.3
_BATCH = 5
"""What reports teach moves into the lasting part this many at a time, so that most iterations leave it as it was."""
_MOST_OF_A_KIND = 8


class PromptMemory(NamedTuple):
    lasting: str
    recent: str
    left_out: list[str]


class Filing(NamedTuple):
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


def for_prompt(root: Path, task: str, budget: int, known: Iterable[str] = ()) -> PromptMemory:
    """Together at most `budget` bytes. `lasting` depends on neither the task nor the time.

    `known` are lessons that the prompt carries already, as its plan's learnings.
    """
    if not (layout := find(root)):
        return PromptMemory("", "", [])
    material = Material(layout, date.today())
    said = {text.removeprefix("Dead end: ") for text in known}
    repeats = {entry for entry in material.curated if entry.filed and entry.body.removeprefix("Dead end: ") in said}
    standing, settled, moving = _by_pace([entry for entry in material.curated if entry not in repeats])
    recent_room = int(budget * _RECENT_SHARE)
    room = budget - recent_room - size(_REQUEST) - 4
    first = pack(material.marked(standing), int(room * (1 - _SETTLED_SHARE)) if settled else room)
    second = pack(material.marked(settled), room - size(first.text))
    lasting = "\n\n".join(filter(None, (_REQUEST, first.text, second.text)))

    logs = material.logs(recent_room)
    topics = material.called_for(task)
    entries = material.marked(moving + topics) + logs[-6:]
    entries += material.matches(task, [*first.kept, *second.kept, *entries, *repeats])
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


def _by_pace(entries: Sequence[Entry]) -> tuple[list[Entry], list[Entry], list[Entry]]:
    """What the loop never changes, what it taught a while ago, and what may change with any iteration."""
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
    draft, now = Draft(layout), datetime.now()
    said = zip(_REPORTED, (report.decisions, report.dead_ends, report.lessons), strict=True)
    taught = [(kind, text) for kind, texts in said for text in _fit_to_keep(texts)]
    # A choice made in work that was turned down is not the project's decision.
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
    return _committable(draft)


def refresh_state(
    root: Path,
    plan: str,
    state: str,
    next_action: str,
    blockers: Sequence[str],
    over: Mapping[str, bytes] | None = None,
) -> dict[str, bytes]:
    """The files that change when what clew said of a plan is replaced. A line that still holds keeps its date."""
    from urllib.parse import quote

    if not (layout := find(root)):
        return {}
    draft, now = Draft(layout, over), datetime.now()
    stamp = quote(plan.encode(errors="replace")).replace("--", "-%2D")
    for kind, texts in (("state", [state]), ("next", [next_action]), ("blocker", blockers[:_MOST_OF_A_KIND])):
        lines = list(dict.fromkeys(_line(f"{plan}: {text}") for text in texts if text.strip()))
        with suppress(ClewError):
            paths = dict.fromkeys([*layout.homes(kind), *(file.path for file in layout.curated if file.always)])
            earlier = [e for path in paths for e in draft.note(path).entries if (e.plan, e.kind) == (stamp, kind)]
            draft.remove(entry for entry in earlier if entry.body not in lines)
            for line in lines:
                if all(entry.body != line for entry in earlier):
                    filing.file(draft, kind, line, now, plan=stamp)
    return _committable(draft)


def mend_logs(root: Path, changed: Iterable[str], before: Callable[[str], bytes | None]) -> dict[str, bytes]:
    """The logs that lost entries, with those back and with what was added."""
    changed = [path for path in changed if path.lower().endswith(".md")]
    # With its only log deleted, a project no longer looks as if it had a memory.
    layout = (find(root) or Layout(root, "journal")) if changed else None
    if not layout:
        return {}
    mended = {}
    for path in filter(layout.holds, changed):
        whole = layout.is_log(path) or layout.is_archive(path)
        if not (whole or layout.file(path).role == "progress") or not (old := before(path)):
            continue
        now = (root / path).read_bytes() if (root / path).is_file() else b""
        if not now.startswith(old):
            draft = Draft(layout, {path: old if whole else now})
            with suppress(ClewError):
                _add_new_lines(draft, path, readable(now)) if whole else _restore_entries(draft, path, readable(old))
            if (content := draft.changes().get(path, old if whole else now)) != now:
                mended[path] = content
    return mended


def _add_new_lines(draft: Draft, path: str, now: str) -> None:
    """Add to the old log whatever `now` has beyond it, or take `now` whole if it lost nothing."""
    old, new = ([line.rstrip() for line in split_lines(text)] for text in (draft.text(path), now))
    remaining = iter(new)
    # Taking a secret out of a log is a repair, not a loss.
    kept = [line for line in old if line and mask(line, wary=True) == line]
    if all(line in remaining for line in kept):
        draft.put(path, now)
        return
    earlier = parse(path, draft.text(path), "log")
    known = {entry.text for entry in earlier.entries}
    titles = {heading.title for heading in earlier.headings}
    later = parse(path, now, "log")
    added = {h.line: new[h.line] for h in later.headings if h.title not in titles}
    for entry in later.entries:  # An entry that was cut short is not a new one.
        if entry.text not in known and not any(text.startswith(entry.text) for text in known):
            added[entry.start] = "\n".join(new[entry.start : entry.end])
    for _, text in sorted(added.items()):
        draft.append(path, text)


def _restore_entries(draft: Draft, path: str, old: str) -> None:
    """A bank's log is one section of a file that the agent may edit. Put back the entries that are nowhere now."""
    layout = draft.layout
    earlier = parse(path, old, "progress")
    places = [path, *filter(layout.is_archive, layout.paths)]
    present = {entry.text for place in places for entry in draft.note(place).entries}
    lost = [entry for entry in earlier.entries if entry.kind == "log" and entry.text not in present]
    if lost:
        text = "\n".join(line.rstrip() for entry in lost for line in earlier.lines[entry.start : entry.end])
        first = next((entry for entry in draft.note(path).entries if entry.kind == "log"), None)
        draft.insert(path, first.start, text) if first else filing.place(draft, "log", text, [path])


def _line(text: str, limit: int = 400) -> str:
    return filing.flat(mask(text, wary=True), limit)


def _fit_to_keep(texts: Sequence[str]) -> list[str]:
    masked = (mask(text, wary=True) for text in texts)
    lines = (filing.flat(text, 400) for text in masked if not any(hygiene.faults(text, one_entry=True)))
    return list(dict.fromkeys(filter(None, lines)))[:_MOST_OF_A_KIND]


def _committable(draft: Draft) -> dict[str, bytes]:
    """A memory file may be a link to somewhere outside the repository, which no commit can hold."""
    return {path: data for path, data in draft.changes().items() if not path.startswith("../")}
