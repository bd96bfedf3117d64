"""The folder that a plan is for: its files and their sizes."""

from collections import Counter
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path, PurePosixPath

from clew.base import globs
from clew.base.text import count
from clew.plan.spans import path_span
from clew.repo import sources
from clew.repo.copies import project_files
from clew.repo.git import Repo

_MAX_GROUPS = 80


class Project:
    """The repository that holds a folder, or outside git the folder itself."""

    def __init__(self, folder: Path) -> None:
        self.repo = Repo.find(folder)
        self.root = self.repo.root if self.repo else folder.resolve()

    @cached_property
    def files(self) -> list[str]:
        return project_files(self.root, self.repo)

    @cached_property
    def measured(self) -> dict[str, sources.Source]:
        plain = [path for path in self.files if (self.root / path).is_file()]
        return {source.path: source for source in sources.measure(self.root, plain, ["**"])}

    def select(self, patterns: Sequence[str]) -> list[sources.Source]:
        return [self.measured[path] for path in globs.select(self.measured, patterns)]

    def sizes(self) -> str:
        """Files and lines by folder and kind, in as much detail as fits."""
        for depth in (4, 3, 2, 1):
            groups = {path: _group(path, depth) for path in self.measured}
            if len(set(groups.values())) <= _MAX_GROUPS:
                break
        files, lines, unread = Counter(groups.values()), Counter[str](), Counter[str]()
        for path, source in self.measured.items():
            lines[groups[path]] += source.lines
            unread[groups[path]] += not source.has_text
        rows = [
            f"- {path_span(group)}: {count(files[group], 'file')}, {count(size, 'line')}"
            + (f", {unread[group]} with no text" if unread[group] else "")
            for group, size in sorted(lines.most_common(_MAX_GROUPS))
        ]
        rows += [f"- and {len(files) - _MAX_GROUPS} smaller groups"] if len(files) > _MAX_GROUPS else []
        return "\n".join(rows) or "The folder is empty."


def _group(path: str, depth: int) -> str:
    """A glob for this file and those like it, naming at most `depth` folders."""
    name = PurePosixPath(path)
    folders = name.parts[:-1]
    deeper = ["**"] if len(folders) >= depth else []
    pattern = f"*{name.suffix}" if name.suffix or folders else name.name
    return "/".join([*folders[:depth], *deeper, pattern])
