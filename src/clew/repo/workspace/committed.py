"""What git holds already. Work that only moves or merges it adds no bulk, no secret and no conflict."""

import os
import re
from collections.abc import Collection, Sequence
from functools import cached_property

from clew.repo.git import Repo, filters, trees
from clew.repo.git.repo import unlisted

_MOST_CANDIDATES = 20


class Committed:
    def __init__(self, repo: Repo, tree: str, merged: Sequence[str], changed: trees.Changes) -> None:
        """`tree` is what the attempt started from, `merged` the commits that it merged, and `changed` what it did."""
        self.repo = repo
        self._trees = [tree, *merged]
        self._deleted = [path for path, how in changed.items() if how == "D"]

    def sizes(self, paths: Collection[str]) -> dict[str, int]:
        """The largest that each of these is in git. Zero for one that git lacks."""
        sizes = dict.fromkeys(paths, 0)
        asked = [(tree, path) for tree in self._trees for path in paths if "\n" not in path]
        lines = "".join(f"{tree}:{path}\n" for tree, path in asked)
        answers = self.repo.git("cat-file", "--batch-check=%(objectsize)", stdin=os.fsencode(lines)).split("\n")
        for (_, path), answer in zip(asked, answers, strict=False):
            sizes[path] = max(sizes[path], int(answer) if answer.isdecimal() else 0)
        return sizes

    def versions(self, path: str) -> list[bytes]:
        """A file as git stores it, so still encrypted where a filter does that. What LFS stores counts as stored."""
        how = "--filters" if filters.of(self.repo, [path]).get(path) == filters.LFS else "blob"
        found = (self.repo.attempt("cat-file", how, f"{tree}:{path}") for tree in self._trees)
        return [done.stdout for done in found if not done.returncode]

    def holds(self, text: str, path: str, codec: str = "utf-8") -> bool:
        """Whether this text, now in `path`, is in some committed file. Indentation and line ends may differ."""
        wanted = _squeezed(text)

        def is_in(paths: Collection[str]) -> bool:
            versions = (data for each in paths for data in self.versions(each))
            return any(wanted in _squeezed(data.decode(codec, "replace")) for data in versions)

        # A search finds neither UTF-16 nor what LFS keeps, so a move is also looked for among the deleted files.
        return is_in([path]) or is_in(self._search(text)) or is_in(self._deleted_first_by_name(path))

    def _search(self, text: str) -> list[str]:
        line = max((line.strip() for line in text.split("\n")), key=len).encode(errors="surrogateescape")
        found = self.repo.attempt("grep", "-z", "-l", "-F", "-f", "-", *self._trees, "--", stdin=line).stdout
        return [name.partition(":")[2] for name in unlisted(found)][:_MOST_CANDIDATES]

    def _deleted_first_by_name(self, path: str) -> list[str]:
        name = os.path.basename(path)
        return sorted(self._deleted, key=lambda other: os.path.basename(other) != name)[:_MOST_CANDIDATES]

    @cached_property
    def conflicted(self) -> set[str]:
        """The files in which git itself has had a conflict, whether or not it has been told that they are resolved."""
        entries = (
            entry for flag in ("--unmerged", "--resolve-undo") for entry in self.repo.names("ls-files", "-z", flag)
        )
        return {entry.partition("\t")[2] for entry in entries}


def _squeezed(text: str) -> str:
    return re.sub(r"\s+", "", text)
