"""Adding the boxes that `For each`, `Items` and `Context` call for, when the run reaches them."""

import zlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import PurePosixPath

from clew.base.errors import ClewError
from clew.base.text import count, slug
from clew.engine.jobs.plan import inputs, listing, source_notes
from clew.engine.jobs.plan.decide import PlanRunState
from clew.engine.jobs.plan.record import PlanRecord
from clew.engine.jobs.plan.source_notes import SourceNote
from clew.engine.jobs.plan.status import progress
from clew.engine.jobs.plan.task import Task
from clew.memory import skills
from clew.plan import Box, Phase
from clew.plan.lists import Item
from clew.plan.spans import span
from clew.repo import sources
from clew.repo.store import notes_folders
from clew.repo.workspace.tree import Workspace

_MOST_NOTES = 100
"""An agent is not sent to read more files than this, however short."""
_WHY_SKIPPED = {"file": "the file is gone, or the glob no longer matches it", "item": "it is no longer in the list"}


@dataclass
class Preparer:
    workspace: Workspace
    record: PlanRecord
    state: PlanRunState

    def prepare(self, part: Box | Phase) -> None:
        """Add the boxes and commit them. If they cannot be added, the part is parked."""
        try:
            if isinstance(part, Box):
                (self._add_files if part.fields.for_each else self._add_items)(part)
            if isinstance(part, Box) or self._add_notes(part):
                self.state.prepared.add(part.key)
        except ClewError as error:
            if isinstance(part, Box) and part.done:
                self.record.plan.reopen(part)
            self.record.plan.state.record(part.key).parked = " ".join(filter(None, (error.cause, error.fix)))
            self.record.note_change(f"Park {part.id}")
        self.record.save()

    def _add_files(self, box: Box) -> None:
        root, plan = self.workspace.root, self.record.plan
        paths = listing.files_of(plan, box, self.workspace.repo.files())
        if not paths and box.open and all(child.item is None for child in box.children):
            cause = f"`For each` matches no file in git: {', '.join(map(span, box.fields.for_each))}."
            raise ClewError(cause, "Correct the glob. For a list of names, write `Items` instead.")
        self._note_unread(box, inputs.unread_items(root, paths))
        self._list(box, list(map(Item, paths)), "file")

    def _add_items(self, box: Box) -> None:
        if not listing.is_settled(self.workspace.root, box):
            table = listing.items_of(self.workspace.root, box)
            listing.require_persons_consent(self.record.plan, box, table.items)
            self._warn(table.remarks)
            self._list(box, table.items, "item")

    def _list(self, box: Box, wanted: Sequence[Item], noun: str) -> None:
        """Make the boxes under it agree with what it stands for now."""
        by_name, listed = {item.name: item for item in wanted}, {child.item for child in box.children}
        box, changed = self._renew(box, by_name, _WHY_SKIPPED[noun])
        new = [item.written for item in wanted if item.name not in listed]
        gone = [child for child in box.children if child.open and child.item is not None and child.item not in by_name]
        if new or gone:
            self._extend(box, new, gone, _WHY_SKIPPED[noun])
        counts = {
            f"{count(len(new), noun)} added": new,
            f"{changed:,} changed": changed,
            f"{len(gone):,} skipped": gone,
        }
        if what := ", ".join(text for text, any_at_all in counts.items() if any_at_all):
            self.record.note_change(f"List the {noun}s of {box.id}: {what}")
            self._announce(f"{box.id}: {what}.")

    def _renew(self, box: Box, wanted: Mapping[str, Item], why_skipped: str) -> tuple[Box, int]:
        """Rewrite the items whose rows have changed, and take back those that have returned. Says how many."""
        plan, edit, changed = self.record.plan, dict[int, list[str]](), set[Box]()
        for child in box.children:
            if not (item := wanted.get(child.item or "")):
                continue
            if child.fields.skip == why_skipped:
                edit |= {line: [] for line in child.fields.rows["skip"]}
                plan.reopen(child)
                changed.add(child)
            if item.columns != child.columns:
                if any(item.columns.get(key, value) != value for key, value in child.columns.items()):
                    plan.reopen(child)
                edit |= {line: [] for line in range(child.line, child.body)}
                edit[child.line] = [f"{plan.lines[child.line][: child.column + 3]} {item.written}"]
                changed.add(child)
        if edit:
            edited = plan.with_lines(edit)
            edited.state = plan.state
            self.record.replace(edited)
        same = self.record.plan.keyed[box.key]
        assert isinstance(same, Box)
        return same, len(changed)

    def _note_unread(self, part: Box | Phase, texts: list[str]) -> None:
        """Later prompts and the report name what could not be read."""
        state = self.record.plan.state
        if texts != state.unread.get(part.key, []):
            state.unread[part.key] = texts
            self.record.note_change(f"Note which files of {part.id} cannot be read")
        self._warn(texts)

    def _warn(self, texts: Sequence[str]) -> None:
        for text in (text for text in texts if text not in self.state.warned_of):
            self.state.warned_of.add(text)
            self.workspace.emit("warning", text)

    def _measure(self, phase: Phase) -> list[sources.Source]:
        repo = self.workspace.repo
        return inputs.measure_sources(repo.root, self.record.plan, phase, repo.files(), repo)

    def quoted_in(self, task: Task) -> list[str]:
        """The files from which a note's quotations must come. A fold's come from the sources too."""
        if not (task.note and task.phase):
            return []
        if task.note.kind == "map":
            return [task.note.inputs[0]]
        return [source.path for source in self._measure(task.phase) if source.has_text]

    def _add_notes(self, phase: Phase) -> bool:
        """Returns whether the phase's own actions can start."""
        if phase.fields.skill:
            skills.find(self.workspace.root, phase.fields.skill)
        if not phase.fields.sources:
            return True
        found, folder = self._measure(phase), self._notes_folder(phase)
        for problem in inputs.too_much(self.record.plan, phase, found):
            raise ClewError(f"{self.record.path}:{problem.line + 1}: {problem.cause}", problem.fix)
        readable, unread = [source for source in found if source.has_text], inputs.unread(found)
        self._note_unread(phase, unread)
        if not readable:
            what = "have no text" if found else "match no file"
            cause = f"The `Sources` of {phase.label} {what}: {', '.join(map(span, phase.fields.sources))}."
            raise ClewError(cause, "".join(unread[:1]))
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
        return f"{self._plans_folder}/{inputs.notes_name(phase)}"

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
            parts = len(sources.chunks(sources.read(self.workspace.root / source.path, as_page=True) or ""))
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
