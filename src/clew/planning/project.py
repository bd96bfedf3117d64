"""The folder that a plan is for: its files and their sizes."""

import os
from collections import Counter
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path, PurePosixPath

from clew import globs, sources
from clew.errors import ClewError
from clew.git import Repo
from clew.plan.inline import path_span
from clew.text import count

_MAX_LOOSE_FILES = 20_000
_MAX_GROUPS = 80
_NOT_THE_PROJECT = ("node_modules", "__pycache__", "venv")


class Project:
    def __init__(self, folder: Path) -> None:
        self.repo = Repo.find(folder)
        self.root = self.repo.root if self.repo else folder.resolve()

    @cached_property
    def files(self) -> list[str]:
        """What git has or would add. Outside a repository, whatever is not hidden."""
        if self.repo:
            return sorted(set(self.repo.names("ls-files", "-z", "--cached", "--others", "--exclude-standard")))
        found: list[str] = []
        for folder, folders, names in os.walk(self.root):
            folders[:] = [name for name in folders if name[0] != "." and name not in _NOT_THE_PROJECT]
            found += [Path(folder, name).relative_to(self.root).as_posix() for name in names if name[0] != "."]
            if len(found) > _MAX_LOOSE_FILES:
                cause = f"{self.root} is not a git repository, and has more than {_MAX_LOOSE_FILES:,} files."
                raise ClewError(cause, "Go to the project's own folder.")
        return sorted(found)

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
    name = PurePosixPath(path)
    folders = name.parts[:-1]
    deeper = ["**"] if len(folders) >= depth else []
    return "/".join([*folders[:depth], *deeper, f"*{name.suffix}" if name.suffix else "*" if folders else name.name])
