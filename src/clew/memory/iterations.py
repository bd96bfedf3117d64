"""What an iteration's report adds to the memory, and what undoing it takes back.

Nothing here writes a memory file. Functions return the new contents, which the engine commits and then writes.
"""

from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from datetime import date, datetime
from pathlib import Path
from typing import NamedTuple

from clew.base.errors import ClewError
from clew.base.files import decode
from clew.base.secrets import mask
from clew.memory import filing, hygiene, logs, positions, restoring, retiring, starters, untangling
from clew.memory.draft import MemoryDraft
from clew.memory.finding import find
from clew.memory.kinds import HEADINGS
from clew.memory.notes import Entry, parse, wording
from clew.memory.progress import stamp_for

_LABELS = {"decision": "Decision", "dead-end": "Dead end", "lesson": "Lesson"}
_ONLY_A_PERSON_RETIRES = ("constraint", "blocker", "preference", "project")
_QUOTATION_MARKS = "\"“”'"
_MAX_OF_A_KIND = 8
_RECENT_LOGS = 60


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
    replaces: Sequence[str] = ()
    """Words of each entry that its decisions have made untrue."""
    follow_ups: Sequence[str] = ()
    files: Sequence[str] = ()
    job: str = "a job"
    """The path of its plan, or of its loop's prompt."""
    number: int = 0


class Withdrawal(NamedTuple):
    """An iteration that is being undone. The fields are as in its `Filing`, but `task` is only how that starts."""

    task: str
    summary: str
    taught: Sequence[str]
    replaces: Sequence[str]
    job: str
    number: int


class MemoryChanges(NamedTuple):
    """New contents, by their paths from the memory's root, and what a person should be told about them."""

    files: dict[str, bytes]
    remarks: Sequence[str] = ()


def file_report(root: Path, report: Filing, agent: str = "") -> MemoryChanges:
    """A named agent's log and lessons are its own. Its decisions bind everyone, so they are the project's."""
    if not (layout := find(root, agent)):
        return MemoryChanges({})
    restored, now, remarks = restoring.restore_untracked_logs(root), datetime.now(), list[str]()
    own = MemoryDraft(layout, restored, skip_unreadable=True)
    shared = MemoryDraft(layout.seen_by(""), restored, skip_unreadable=True) if agent else own
    said = zip(_LABELS, (report.decisions, report.dead_ends, report.lessons), strict=True)
    taught = [(kind, text) for kind, texts in said for text in _safe_lines(texts)]
    # A choice made in rejected work is not the project's decision.
    taught = [(kind, text) for kind, text in taught if report.accepted or kind != "decision"]
    with suppress(ClewError):
        remarks += untangling.untangle(shared)
    for words in report.replaces[:_MAX_OF_A_KIND] if report.accepted and taught else ():
        successor = taught[0][1] if len(taught) == 1 or len(report.decisions) == 1 else ""
        remarks.append(_retire_for_an_agent(shared, words, successor, _name(report)))
    # A file that cannot be written, for its encoding, must not stop a run. The commit holds the report too.
    with suppress(ClewError):
        starters.add_agents_files(own)
        remarks += logs.add(own, _log_entry(report, taught, is_session=layout.shape == "index"), now).remarks
    for kind, text in taught if report.accepted else ():
        if (kind, layout.shape) != ("dead-end", "index"):  # There the session is their place.
            with suppress(ClewError):
                retiring.revive(shared, text)
                remarks += filing.file(shared if kind == "decision" else own, kind, text, now, reported=True).remarks
    return MemoryChanges(restored | own.changes() | (shared.changes() if agent else {}), remarks)


def _log_entry(report: Filing, taught: Sequence[tuple[str, str]], *, is_session: bool) -> logs.LogEntry:
    details = [("Result", _line(". ".join(filter(None, (report.result.rstrip("."), report.summary)))))]
    details += [(_LABELS[kind], text) for kind, text in taught]
    details += [("Open", text) for text in _safe_lines(report.follow_ups) if is_session]
    # Two branches' entries that end in the same line would share it after a merge.
    following = _line("nothing" if report.next_action == "none" else report.next_action, 200)
    details += [("Next", f"{following}, in {_line(report.job, 200)}")] if following else []
    return logs.LogEntry(_line(report.task, 200), details, stamp_for(report.job), not report.accepted, report.files)


def _name(iteration: Filing | Withdrawal) -> str:
    return f"iteration {iteration.number} of {stamp_for(iteration.job)}"


def _retire_for_an_agent(draft: MemoryDraft, words: str, successor: str, by: str) -> str:
    try:
        copies = retiring.choose(draft, words.strip(_QUOTATION_MARKS), kind="decision")
        if copies[0].kind in _ONLY_A_PERSON_RETIRES or draft.layout.owner(copies[0].path):
            command = f"clew memory resolve {retiring.as_argument(copies[0], [])}"
            return f"The agent would retire “{retiring.quoted(copies[0])}”, which is for you to do: {command}"
        return retiring.retire(draft, copies, date.today(), successor, by)
    except ClewError as error:
        return f"The agent's decision replaces an entry, but none was retired. {error.cause}"


def withdraw_report(root: Path, undone: Withdrawal, before: Callable[[str], bytes | None]) -> MemoryChanges:
    """The changes when an iteration is undone. `before` gives a memory file as git had it before that iteration."""
    if not (layout := find(root)):
        return MemoryChanges({})
    draft, lessons = MemoryDraft(layout, skip_unreadable=True), set(_safe_lines(undone.taught))
    task, summary = undone.task, undone.summary
    paths = [path for path in layout.paths if path != layout.retired and not layout.is_log(path)]
    daily = sorted(filter(layout.is_log, layout.paths), key=lambda path: path.rpartition("/")[2])[-_RECENT_LOGS:]
    progress = layout.homes("log") if layout.name == "bank" else ()
    logged = [entry for path in (*progress, *daily) for entry in draft.note(path).entries]
    reports = [entry for entry in logged if entry.body.startswith(task) and _line(summary)[:100] in entry.text]
    in_session = [entry for entry in logged if entry.plan and (f", for {task}" in entry.text or entry.body in lessons)]
    with suppress(ClewError):
        for words in undone.replaces:
            _bring_back(draft, words.strip(_QUOTATION_MARKS), _name(undone))
    with suppress(ClewError):
        filed = [entry for path in paths for entry in draft.note(path).entries if entry.filed and entry.body in lessons]
        filed = [entry for entry in filed if _was_new(entry, before(entry.path))]
        retiring.record(draft, [*filed, *reports[-1:], *in_session], date.today())
        draft.remove(filed)
    return MemoryChanges(draft.changes())


def _was_new(entry: Entry, earlier: bytes | None) -> bool:
    """An agent may only have repeated an entry that was there. Where git lacks the file, the stamp has to tell."""
    if earlier is None:
        return entry.reported
    return all(each.text != entry.text for each in parse(entry.path, decode(earlier, entry.path)[0]).entries)


def _bring_back(draft: MemoryDraft, words: str, by: str) -> None:
    if not (found := retiring.retired_by(draft, by, words)):
        return
    entry, origin = found
    line, kind = retiring.as_it_was(draft.source(entry)), entry.kind if entry.filed else "decision"
    draft.remove([entry])
    staying = retiring.entries_containing(draft, words, [origin])  # Retiring takes nothing out of a log or an archive.
    if all(wording(each.text) != wording(retiring.as_it_was(entry.text)) for each in staying):
        filing.place(draft, kind if kind in HEADINGS else "decision", line)


def refresh_state(
    root: Path,
    plan: str,
    state: str,
    next_action: str,
    blockers: Sequence[str],
    over: Mapping[str, bytes] | None = None,
) -> MemoryChanges:
    """The changes when a plan's state, next action and blockers are updated. An unchanged line keeps its date."""
    if not (layout := find(root)):
        return MemoryChanges({})
    draft, remarks = MemoryDraft(layout, over, skip_unreadable=True), list[str]()
    following = "" if next_action == "none" else next_action
    said = {"state": [state], "next": [following], "blocker": blockers[:_MAX_OF_A_KIND]}
    lines = [(kind, _line(f"{plan}: {text}")) for kind, texts in said.items() for text in texts if text.strip()]
    # A file that cannot be written, for its encoding, must not stop a run.
    with suppress(ClewError):
        remarks = positions.replace(draft, stamp_for(plan), list(dict.fromkeys(lines)), datetime.now())
    return MemoryChanges(draft.changes(), remarks)


def _line(text: str, limit: int = 400) -> str:
    return filing.flat(mask(text, wary=True), limit)


def _safe_lines(texts: Sequence[str]) -> list[str]:
    masked = (mask(text, wary=True) for text in texts)
    lines = (filing.flat(text, 400) for text in masked if not any(hygiene.faults(text, one_entry=True)))
    return list(dict.fromkeys(filter(None, lines)))[:_MAX_OF_A_KIND]
