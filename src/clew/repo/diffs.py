"""What an iteration changed, file by file, at a length that a person can read."""

from typing import NamedTuple

from clew.base.secrets import mask
from clew.base.text import count
from clew.repo.git import Repo
from clew.repo.journal import Iteration

_LINES_OF_A_FILE = 1_000
_BYTES_OF_A_FILE = 100_000
_BYTES_OF_ALL = 400_000
_FEWEST_BYTES = 300


class FileDiff(NamedTuple):
    path: str
    added: int
    removed: int
    """With the one before it: in the whole change, however little of it `patch` has."""
    patch: str
    """With secrets masked. If it is cut short, its last line says so."""


def of_iteration(repo: Repo, one: Iteration) -> list[FileDiff]:
    """Every file that it changed besides the plan, whether or not that was accepted."""
    if not (commit := repo.resolve(one.saved) if one.saved else one.commit):
        return []

    def ask(*flags: str) -> bytes:
        asked = ("diff-tree", "-r", "-M", "--root", "--no-commit-id", "--diff-merges=first-parent", *flags, commit)
        return repo.raw(*asked, "--", f":(exclude,literal){one.plan}", env={"GIT_LITERAL_PATHSPECS": "0"})

    patches = _by_file(ask("-p"))
    room = max(min(_BYTES_OF_A_FILE, _share(patches)), _FEWEST_BYTES)
    counts = line_counts(ask("--numstat", "-z"))
    return [
        FileDiff(path, *counts[path], _shortened(patch, room)) for path, patch in zip(counts, patches, strict=False)
    ]


def line_counts(numstat: bytes) -> dict[str, tuple[int, int]]:
    """The lines added to each file and removed from it, from the output of `--numstat -z`. A binary file has none."""
    fields, counts = iter(numstat.decode(errors="replace").split("\0")[:-1]), {}
    for field in fields:
        added, removed, path = field.split("\t", 2)
        if not path:  # It was renamed, and its old and new paths follow.
            _, path = next(fields), next(fields)
        counts[path] = (int(added), int(removed)) if added.isdecimal() else (0, 0)
    return counts


def _by_file(patch: bytes) -> list[bytes]:
    """A file that has become a link has two patches, under the same first line."""
    files: dict[bytes, bytes] = {}
    for part in (b"\n" + patch).split(b"\ndiff --git ")[1:]:
        name = part.partition(b"\n")[0]
        files[name] = files.get(name, b"") + b"diff --git " + part.removesuffix(b"\n") + b"\n"
    return list(files.values())


def _share(patches: list[bytes]) -> int:
    """The most bytes that one file may take, if the short ones are to be whole and all are to fit."""
    left = _BYTES_OF_ALL
    for taken, size in enumerate(sorted(map(len, patches))):
        if size > (share := left // (len(patches) - taken)):
            return share
        left -= size
    return _BYTES_OF_ALL


def _shortened(patch: bytes, room: int) -> str:
    whole_lines = patch[:room].split(b"\n")[:-1][:_LINES_OF_A_FILE]
    text = mask(b"".join(line + b"\n" for line in whole_lines).decode(errors="replace"))
    rest = patch.count(b"\n") - len(whole_lines)
    return text + (f"[{count(rest, 'more line')} of this file's diff not shown]\n" if rest else "")
