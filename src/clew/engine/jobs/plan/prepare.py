"""Adding the boxes that `For each` and `Context` call for, when the run reaches them."""

import zlib
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import PurePosixPath

from clew.base import globs
from clew.base.errors import ClewError
from clew.base.text import count, slug
from clew.engine.jobs.plan import source_notes
from clew.engine.jobs.plan.decide import PlanRunState
from clew.engine.jobs.plan.record import PlanRecord
from clew.engine.jobs.plan.source_notes import SourceNote
from clew.engine.jobs.plan.status import progress
from clew.memory import skills
from clew.plan import Box, Phase
from clew.plan.spans import path_span, span
from clew.repo import sources
from clew.repo.store import notes_folders
from clew.repo.workspace.tree import Workspace

_MOST_NOTES = 100
"""An agent is not sent to read more files than this, however short."""


@dataclass
class Preparer:
    workspace: Workspace
    record: PlanRecord
    state: PlanRunState

    def prepare(self, part: Box | Phase) -> None:
        """Add the boxes and commit them. If they cannot be added, the part is parked."""
        try:
            if isinstance(part, Box):
                self._add_items(part)
            if isinstance(part, Box) or self._add_notes(part):
                self.state.prepared.add(part.key)
        except ClewError as error:
            if isinstance(part, Box) and part.done:
                self.record.plan.reopen(part)
            self.record.plan.state.record(part.key).parked = " ".join(filter(None, (error.cause, error.fix)))
            self.record.note_change(f"Park {part.id}")
        self.record.save()

    def _add_items(self, box: Box) -> None:
        plan, patterns = self.record.plan, box.fields.for_each
        listed = {child.item for child in box.children}
        known = listed | {self.record.path, *plan.state.outputs}
        matching = globs.select(self.workspace.repo.files(), patterns)
        new = [path for path in matching if path not in known and not path.startswith(".clew/")]
        if not new and not listed - {None} and box.open:
            cause = f"`For each` matches no file in git: {', '.join(map(span, patterns))}."
            raise ClewError(cause, "Correct the glob.")
        present = {None, *matching}
        gone = [child for child in box.children if child.open and child.item not in present]
        if new or gone:
            self._extend(box, list(map(path_span, new)), gone, "the file is gone, or the glob no longer matches it")
            changes = [f"{count(len(new), 'file')} added" if new else "", f"{len(gone):,} skipped" if gone else ""]
            what = ", ".join(filter(None, changes))
            self.record.note_change(f"List the files of {box.id}: {what}")
            self._announce(f"{box.id}: {what}.")

    def measure_sources(self, phase: Phase) -> list[sources.Source]:
        """A phase's sources. Refuses a phase that is too large for its `Context`."""
        repo, notes = self.workspace.repo, f"{self._notes_folder(phase)}/"
        files = [path for path in repo.files() if path != self.record.path and not path.startswith(notes)]
        found = sources.measure(repo.root, files, phase.fields.sources)
        if not found:  # Sources are only read, so they may be files that git ignores.
            found = sources.measure(repo.root, repo.names("ls-files", "-z", "--others"), phase.fields.sources)
        lines, context = sum(source.lines for source in found), phase.fields.context or "direct"
        order = ("direct", "extract", "map-reduce")
        if order.index(needed := sources.strategy_for(lines)) > order.index(context):
            where = f"{self.record.path}:{phase.fields.lines['sources'] + 1}"
            cause = f"{where}: {phase.label} reads {lines:,} lines, which is too much for `Context: {context}`."
            raise ClewError(cause, f"Set `Context: {needed}` on the phase, or narrow its `Sources`.")
        return found

    def _add_notes(self, phase: Phase) -> bool:
        """Returns whether the phase's own actions can start."""
        if phase.fields.skill:
            skills.find(self.workspace.root, phase.fields.skill)
        if not phase.fields.sources:
            return True
        found, folder, plan = self.measure_sources(phase), self._notes_folder(phase), self.record.plan
        readable = [source for source in found if source.has_text]
        if (problem := sources.describe_unreadable(found)) and phase.key not in self.state.sources:
            text = f"{phase.label} has {problem}"
            self.workspace.emit("warning", f"{text} No notes are taken on them.")
            plan.ledger.note("follow-ups", text, plan.state.iteration, limit=1_000)
        if not readable:
            what = "have no text" if found else "match no file"
            raise ClewError(f"The `Sources` of {phase.label} {what}: {', '.join(map(span, phase.fields.sources))}.")
        if phase.fields.context in ("extract", "map-reduce") and self.workspace.ignored.by_rule([f"{folder}/a.md"]):
            raise ClewError(f"git ignores {folder}, where the notes must be committed.", "Change .gitignore.")
        self.state.sources[phase.key] = [source.path for source in found]
        if phase.fields.context == "map-reduce":
            return not self._add_maps(phase, readable) and not self._add_folds(phase)
        if phase.fields.context == "extract" and not source_notes.current(phase):
            self._prepend(phase, SourceNote("extract", f"{folder}/notes.md").text)
            return False
        return True

    def _notes_folder(self, phase: Phase) -> str:
        name = slug(f"{phase.written_number or phase.key[:4]} {phase.title}", 40)
        return f"{self._plans_folder}/{name}"

    @cached_property
    def _plans_folder(self) -> str:
        """`api-v2.md` and `api/v2.md` have one slug. The first to take notes has the folder of that name."""
        usual, spare = notes_folders(self.record.path)
        notes = filter(None, map(source_notes.note_of, self.record.plan.outline.actions))
        if note := next(notes, None):
            return spare if note.output.startswith(f"{spare}/") else usual
        others = (path for path in self.workspace.repo.files() if path != self.record.path and path.endswith(".md"))
        is_taken = (self.workspace.root / usual).exists() and any(notes_folders(path)[0] == usual for path in others)
        return spare if is_taken else usual

    def _prepend(self, phase: Phase, text: str) -> Box:
        self.record.replace(self.record.plan.prepend(phase, [f"[ ] {text}"]))
        self.record.note_change(f"Add note-taking to {phase.label}")
        return next(self.record.plan.keyed[phase.key].walk())

    def _add_maps(self, phase: Phase, readable: Sequence[sources.Source]) -> bool:
        """One note for each part of each source. Returns whether the plan has changed."""
        wanted = [note for source in readable if source.lines for note in self._maps_of(phase, source)]
        group = next(filter(source_notes.is_group, phase.boxes), None) or self._prepend(phase, source_notes.GROUP)
        present = {note: box for box in group.children if not box.skip and (note := source_notes.note_of(box))}
        new, still_wanted = [note for note in wanted if note not in present], set(wanted)
        stale = [box for note, box in present.items() if note.kind == "map" and note not in still_wanted]
        if new or stale:
            stale += [box for note, box in present.items() if note.kind == "fold"]
            self._add_to_group(group, new, stale)
        return bool(new or stale)

    def _maps_of(self, phase: Phase, source: sources.Source) -> list[SourceNote]:
        name = f"{slug(PurePosixPath(source.path).name, 40)}-{zlib.crc32(source.path.encode(errors='replace')):08x}"
        stem, parts = f"{self._notes_folder(phase)}/{name}", 1
        if source.lines >= sources.DIRECT_LINES:
            parts = len(sources.chunks(sources.read(self.workspace.root / source.path) or ""))
        outputs = [f"{stem}-{part}.md" for part in range(1, parts + 1)] if parts > 1 else [f"{stem}.md"]
        return [SourceNote("map", output, (source.path,), part, parts) for part, output in enumerate(outputs, 1)]

    def _add_folds(self, phase: Phase) -> bool:
        """Combine notes while there are too many for one agent to read. Returns whether the plan has changed."""
        root, notes = self.workspace.root, source_notes.current(phase)
        weights = {path: sources.line_count(sources.read(root / path) or "") + 3 for path in notes}
        if sum(weights.values()) < sources.DIRECT_LINES and len(weights) <= _MOST_NOTES:
            return False
        batches: list[list[str]] = [[]]
        for path, weight in weights.items():
            lines = sum(weights[earlier] for earlier in batches[-1]) + weight
            if batches[-1] and (lines >= sources.DIRECT_LINES or len(batches[-1]) >= _MOST_NOTES):
                batches.append([])
            batches[-1].append(path)
        if len(batches) < len(weights):  # A note is folded alone only if no two fit together.
            batches = [paths for paths in batches if len(paths) > 1]
        group, folder = next(filter(source_notes.is_group, phase.boxes)), self._notes_folder(phase)
        numbered = enumerate(batches, len(group.children) + 1)
        folds = [SourceNote("fold", f"{folder}/fold-{number}.md", (paths[0], paths[-1])) for number, paths in numbered]
        self._add_to_group(group, folds, [])
        return True

    def _add_to_group(self, group: Box, new: Sequence[SourceNote], stale: Sequence[Box]) -> None:
        self._extend(group, [note.text for note in new], stale, "the sources have changed")
        self.record.note_change(f"Add {count(len(new), 'note')} to {group.id}")
        if new:
            purpose = "fold" if new[0].kind == "fold" else "take"
            self._announce(f"Added {count(len(new), 'iteration')} to {purpose} notes.")

    def _extend(self, parent: Box, new: Sequence[str], skipped: Sequence[Box], why: str) -> None:
        """Add boxes with the `new` texts under a parent, and mark the `skipped` ones with `why`."""
        plan = self.record.plan
        if skipped:
            plan = plan.nest({box: [f"Skip: {why}"] for box in skipped})
        if new:
            same = plan.keyed[parent.key]
            assert isinstance(same, Box)
            plan.reopen(same)
            plan = plan.nest({same: [f"[ ] {text}" for text in new]})
        self.record.replace(plan)

    def _announce(self, text: str) -> None:
        done, total = progress(self.record.plan)
        self.workspace.emit("notice", text, done=done, total=total)
