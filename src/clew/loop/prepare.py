"""Adding the boxes that `For each` and `Context` call for, when the run reaches them."""

import zlib
from collections.abc import Sequence
from pathlib import PurePosixPath

from clew import globs, skills, sources
from clew.errors import ClewError
from clew.loop import notes
from clew.loop.notes import Note
from clew.loop.session import Session
from clew.loop.status import progress
from clew.plan import Box, Phase
from clew.plan.inline import path_span, span
from clew.text import count, path_slug, slug, some

_MOST_NOTES = 100
"""An agent is not sent to read more files than this, however short."""


def prepare(session: Session, part: Box | Phase) -> None:
    try:
        finished = _add_items(session, part) if isinstance(part, Box) else _add_notes(session, part)
    except ClewError as error:
        if isinstance(part, Box) and part.done:
            session.plan.reopen(part)
        session.plan.state.record(part.key).parked = " ".join(filter(None, (error.cause, error.fix)))
        session.remark(f"Park {part.id}")
        finished = False
    if finished:
        session.history.prepared.add(part.key)
    session.save()


def _add_items(session: Session, box: Box) -> bool:
    plan, patterns = session.plan, box.fields.for_each
    tracked = session.bench.repo.files()
    listed = {child.item for child in box.children}
    known = listed | {session.path, *plan.state.outputs}
    matching = globs.select(tracked, patterns)
    new = [path for path in matching if path not in known and not path.startswith(".clew/")]
    if not new and not listed - {None} and box.open:
        raise ClewError(f"`For each` matches no file in git: {', '.join(map(span, patterns))}.", "Correct the glob.")
    present = set(matching)
    gone = [child for child in box.children if child.open and child.item is not None and child.item not in present]
    if new or gone:
        if new:
            plan.reopen(box)
        additions = {child: ["Skip: the file is gone, or the glob no longer matches it"] for child in gone}
        plan = plan.nest(additions) if gone else plan
        plan = plan.nest({_box(plan.keyed[box.key]): [f"[ ] {path_span(path)}" for path in new]}) if new else plan
        session.replace(plan)
        what = [f"{count(len(new), 'file')} added"] * bool(new) + [f"{len(gone):,} skipped"] * bool(gone)
        session.remark(f"List the files of {box.id}: {', '.join(what)}")
        session.emit("notice", f"{box.id}: {', '.join(what)}.", **_progress(session))
    return True


def _box(part: Box | Phase) -> Box:
    assert isinstance(part, Box)
    return part


def measured(session: Session, phase: Phase) -> list[sources.Source]:
    """A phase's sources. Refuses a phase that is too large for its `Context`."""
    repo = session.bench.repo
    files = [
        path for path in repo.files() if path != session.path and not path.startswith(f"{_folder(session, phase)}/")
    ]
    found = sources.measure(repo.root, files, phase.fields.sources)
    if not found:  # Sources are only read, so they may be files that git ignores.
        found = sources.measure(repo.root, repo.names("ls-files", "-z", "--others"), phase.fields.sources)
    lines, context = sum(source.lines for source in found), phase.fields.context or "direct"
    order = ("direct", "extract", "map-reduce")
    if order.index(needed := sources.strategy_for(lines)) > order.index(context):
        where = f"{session.path}:{phase.fields.lines['sources'] + 1}"
        cause = f"{where}: {phase.label} reads {lines:,} lines, which is too much for `Context: {context}`."
        raise ClewError(cause, f"Set `Context: {needed}` on the phase, or narrow its `Sources`.")
    return found


def _add_notes(session: Session, phase: Phase) -> bool:
    """Whether the phase's own actions can start."""
    if phase.fields.skill:
        skills.find(session.bench.repo.root, phase.fields.skill)
    if not phase.fields.sources:
        return True
    found = measured(session, phase)
    readable = [source for source in found if source.has_text]
    unreadable = [source.path for source in found if not source.has_text]
    if unreadable and phase.key not in session.sources:
        text = f"{phase.label} has sources with no text, such as scans or binaries: {some(unreadable, 10)}."
        session.emit("warning", f"{text} No notes are taken on them.")
        session.plan.ledger.note("follow-ups", text, session.plan.state.iteration, limit=1_000)
    if not readable:
        what = "have no text" if found else "match no file"
        raise ClewError(f"The `Sources` of {phase.label} {what}: {', '.join(map(span, phase.fields.sources))}.")
    folder = _folder(session, phase)
    if phase.fields.context in ("extract", "map-reduce") and session.bench.workspace.ignored.by_rule(
        [f"{folder}/a.md"]
    ):
        raise ClewError(f"git ignores {folder}, where the notes must be committed.", "Change .gitignore.")
    session.sources[phase.key] = [source.path for source in found]
    if phase.fields.context == "map-reduce":
        return not _add_maps(session, phase, readable) and not _add_folds(session, phase)
    if phase.fields.context == "extract" and not notes.current(phase):
        _prepend(session, phase, Note("extract", f"{_folder(session, phase)}/notes.md").text)
        return False
    return True


def _folder(session: Session, phase: Phase) -> str:
    name = slug(f"{phase.written_number or phase.key[:4]} {phase.title}", 40)
    return f"notes/{path_slug(session.path)}/{name}"


def _prepend(session: Session, phase: Phase, text: str) -> Box:
    session.replace(session.plan.prepend(phase, [f"[ ] {text}"]))
    session.remark(f"Add note-taking to {phase.label}")
    return next(session.plan.keyed[phase.key].walk())


def _add_maps(session: Session, phase: Phase, readable: Sequence[sources.Source]) -> bool:
    wanted, root = [], session.bench.repo.root
    for source in readable:
        parts = (
            len(sources.chunks(sources.read(root / source.path) or "")) if source.lines >= sources.DIRECT_LINES else 1
        )
        name = f"{slug(PurePosixPath(source.path).name, 40)}-{zlib.crc32(source.path.encode(errors='replace')):08x}"
        for part in range(1, parts + 1 if source.lines else 1):
            output = f"{_folder(session, phase)}/{name}{f'-{part}' * (parts > 1)}.md"
            wanted.append(Note("map", output, (source.path,), part, parts))
    group = next((box for box in phase.boxes if notes.is_group(box)), None) or _prepend(session, phase, notes.GROUP)
    present = {note: box for box in group.children if not box.skip and (note := notes.note_of(box))}
    new, still_wanted = [note for note in wanted if note not in present], set(wanted)
    stale = [box for note, box in present.items() if note.kind == "map" and note not in still_wanted]
    if new or stale:
        stale += [box for note, box in present.items() if note.kind == "fold"]
        _extend(session, group, new, stale)
    return bool(new or stale)


def _add_folds(session: Session, phase: Phase) -> bool:
    root = session.bench.repo.root
    weights = {path: sources.weigh(sources.read(root / path) or "") + 3 for path in notes.current(phase)}
    if sum(weights.values()) < sources.DIRECT_LINES and len(weights) <= _MOST_NOTES:
        return False
    groups: list[list[str]] = [[]]
    for path, weight in weights.items():
        full = (
            sum(map(weights.__getitem__, groups[-1])) + weight >= sources.DIRECT_LINES or len(groups[-1]) >= _MOST_NOTES
        )
        groups += [[]] if full and groups[-1] else []
        groups[-1].append(path)
    group = next(box for box in phase.boxes if notes.is_group(box))
    numbered = enumerate(
        (paths for paths in groups if len(paths) > 1 or len(groups) == len(weights)), len(group.children) + 1
    )
    _extend(
        session, group, [Note("fold", f"{_folder(session, phase)}/fold-{n}.md", (p[0], p[-1])) for n, p in numbered], []
    )
    return True


def _extend(session: Session, group: Box, new: Sequence[Note], stale: Sequence[Box]) -> None:
    plan = session.plan
    if stale:
        plan = plan.nest({box: ["Skip: the sources have changed"] for box in stale})
    if new:
        plan.reopen(_box(plan.keyed[group.key]))
        plan = plan.nest({_box(plan.keyed[group.key]): [f"[ ] {note.text}" for note in new]})
    session.replace(plan)
    session.remark(f"Add {count(len(new), 'note')} to {group.id}")
    if new:
        purpose = "fold" if new[0].kind == "fold" else "take"
        session.emit("notice", f"Added {count(len(new), 'iteration')} to {purpose} notes.", **_progress(session))


def _progress(session: Session) -> dict[str, int]:
    return dict(zip(("done", "total"), progress(session.plan), strict=True))
