"""The memory that a job uses, with paths as its repository has them. The engine knows the memory only through this."""

import os
from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path, PurePosixPath

from clew.base.files import decode, read_bytes, write_atomic
from clew.memory import iterations, merging, progress, prompting, restoring
from clew.memory.draft import lock
from clew.memory.finding import agent_named, find, find_root
from clew.memory.iterations import Filing, MemoryChanges, Withdrawal

Files = dict[str, bytes]


class JobMemory:
    """The nearest memory at or above the job's own file, which is the one that `clew memory` finds from there."""

    def __init__(self, top: Path, job: str, tell: Callable[[str], object] = str) -> None:
        """`top` is the repository's folder. `tell` gets what a person should know."""
        self._top, self._job, self._tell = top, job, tell
        self.root = find_root(top / PurePosixPath(job).parent, top)
        self._prefix = "".join(f"{part}/" for part in self.root.relative_to(top).parts)
        self.is_private = True
        """Whether prompts stay on this machine, and so may have the person's own preferences."""
        self.is_trial = False
        """Whether the job runs in a throw-away copy, from which nothing may be written through a link."""
        self._told: set[str] = set()

    @property
    def exists(self) -> bool:
        return find(self.root) is not None

    def holds(self, path: str) -> bool:
        """The memory at the top counts too, since a subproject may not always have had its own."""
        if not path.lower().endswith(".md"):
            return False
        roots = {self._top: "", **({self.root: self._prefix} if path.startswith(self._prefix) else {})}
        return any((layout := find(root)) and layout.holds(path[len(prefix) :]) for root, prefix in roots.items())

    def is_own_change(self, path: str, read_committed: Callable[[str], bytes | None]) -> bool:
        """Whether an uncommitted change is to the memory, or is the one that `clew memory init` makes beside it."""
        if PurePosixPath(path).name == merging.FILE and (self._top / path).is_file():
            return merging.only_adds_rules(read_committed(path) or b"", read_bytes(self._top / path))
        return self.holds(path)

    def files_in_use(self) -> list[str]:
        """The files that filing a report is likely to change."""
        layout = find(self.root, agent_named(None))
        paths = [*(file.path for file in layout.curated), *layout.logs[-1:], *layout.own_logs[-1:]] if layout else []
        return [self._prefix + path for path in paths]

    def prepare(self) -> None:
        """Raise for a file that is too large or is not text, before a run spends anything without it."""
        for path in self.files_in_use():
            if (self._top / path).is_file():
                decode(read_bytes(self._top / path), path)
        if layout := find(self.root):
            for remark in merging.arrange_locally(layout):
                self._tell(remark)

    def for_prompt(self, task: str, budget: int, known: Iterable[str]) -> prompting.PromptMemory:
        shown = prompting.for_prompt(
            self.root, task, budget, known, self._job, agent_named(None), private=self.is_private
        )
        where = f"The paths in this memory start at {self._prefix}.\n\n" if self._prefix else ""
        return shown._replace(lasting=where + shown.lasting)

    def file_report(self, report: Filing) -> Files:
        return self._to_commit(
            lambda: iterations.file_report(self.root, report._replace(job=self._job), agent_named(None))
        )

    def withdraw_report(self, undone: Withdrawal, before: Callable[[str], bytes | None]) -> Files:
        return self._to_commit(
            lambda: iterations.withdraw_report(self.root, undone, lambda path: before(self._prefix + path))
        )

    def refresh_state(self, state: str, next_action: str, blockers: Sequence[str], over: Mapping[str, bytes]) -> Files:
        """`over` are files that are about to be committed. With nothing to say, the job's lines are removed."""
        pending = {os.path.relpath(self._top / path, self.root): data for path, data in over.items()}
        return self._to_commit(
            lambda: iterations.refresh_state(self.root, self._job, state, next_action, blockers, pending)
        )

    def restore_logs(self, changed: Iterable[str], before: Callable[[str], bytes | None]) -> Files:
        inside = [path.removeprefix(self._prefix) for path in changed if path.startswith(self._prefix)]
        restored = restoring.restore_logs(self.root, inside, lambda path: before(self._prefix + path))
        return {self._prefix + path: data for path, data in restored.items()}

    def without_progress(
        self, path: str, data: bytes, earlier: bytes | None, plans: Iterable[str], loops: Iterable[str]
    ) -> bytes | None:
        root, prefix = (self.root, self._prefix) if path.startswith(self._prefix) else (self._top, "")
        return progress.without_progress(root, path.removeprefix(prefix), data, earlier, set(plans), set(loops))

    def _to_commit(self, change: Callable[[], MemoryChanges]) -> Files:
        """No commit can hold a file outside the work tree, so that is written now, while the memory is locked."""
        with lock(self.root):
            changes = change()
            files = {os.path.normpath(self._prefix + path): data for path, data in changes.files.items()}
            for path in [path for path in files if path.startswith("../")]:
                data = files.pop(path)
                if not self.is_trial and path.lower().endswith(".md"):
                    write_atomic(self._top.resolve() / path, data)
        for remark in (remark for remark in changes.remarks if remark not in self._told):
            if "over its cap" in remark:  # It stays true, so every iteration would repeat it.
                self._told.add(remark)
            self._tell(remark)
        return files
