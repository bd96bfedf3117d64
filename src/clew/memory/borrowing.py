"""Memory that a linked worktree lacks, because git ignores it or it lies behind a link. The main work tree has it."""

import os
from collections.abc import Iterable
from pathlib import Path

_ignored: dict[tuple[Path, str], bool] = {}
"""A run asks about the same few paths in every iteration."""


def git_folders(root: Path) -> tuple[Path, Path, Path] | None:
    """The top of the work tree around a folder, its git folder and the one that it shares. It starts no git."""
    for top in (root, *root.parents):
        own = top / ".git"
        if own.is_file():
            own = top / os.fsdecode(own.read_bytes()).removeprefix("gitdir:").strip()
        if own.is_dir():
            pointer = own / "commondir"
            return top, own, (own / os.fsdecode(pointer.read_bytes()).strip()).resolve() if pointer.is_file() else own
    return None


def origin_of(root: Path) -> Path | None:
    """The same folder in the repository's main work tree, if `root` is in another one."""
    if not (found := git_folders(root)):
        return None
    top, own, shared = found
    origin = shared.parent / root.relative_to(top)
    return origin if own != shared and shared.name == ".git" and origin.is_dir() else None


def borrowed(root: Path, origin: Path, paths: Iterable[str]) -> list[str]:
    """Those of these paths that are not in `root`, and that no checkout would bring there."""
    absent = [path for path in paths if not (root / path).exists()]
    linked = {path for path in absent if (origin / path).resolve() != origin.resolve() / path}
    if unknown := [path for path in absent if path not in linked and (origin, path) not in _ignored]:
        from clew.repo.git import Repo

        asked, env = os.fsencode("\0".join(unknown)), {"GIT_LITERAL_PATHSPECS": "0"}
        repo = Repo.open(origin)
        answer = Repo(origin, repo.git_dir, repo.common_dir).attempt(
            "check-ignore", "-z", "--stdin", stdin=asked, env=env
        )
        ignored = set(os.fsdecode(answer.stdout).split("\0"))
        _ignored.update(((origin, path), path in ignored) for path in unknown)
    return [path for path in absent if path in linked or _ignored[origin, path]]
