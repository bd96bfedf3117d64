"""Work trees of clew's own making. They lie outside the repository, because agent CLIs refuse to write under `.git`."""

import os
import shutil
from collections.abc import Mapping, Sequence
from pathlib import Path

from clew.base import globs
from clew.base.files import write_atomic
from clew.repo.git import Repo, filters
from clew.repo.workspace import aside, submodules


def folder_for(repo: Repo, name: str) -> Path:
    return repo.store.worktrees / name


def _incomplete(repo: Repo, name: str) -> Path:
    """This file is there while a work tree is made or removed, so that a crash leaves no part to pass for the whole."""
    return folder_for(repo, f"{name}.incomplete")


def names(repo: Repo, prefix: str) -> list[str]:
    """Those that start so, whole or not."""
    return sorted({path.stem for path in folder_for(repo, "").glob(f"{prefix}*")})


def existing(repo: Repo, name: str) -> Repo | None:
    folder = folder_for(repo, name)
    found = Repo.find(folder) if (folder / ".git").is_file() and not _incomplete(repo, name).exists() else None
    return found if found and found.common_dir == repo.common_dir else None


def add(repo: Repo, name: str, *checkout: str, files: Mapping[str, bytes] = {}) -> Repo:
    """`checkout` says what to put in it, as `git worktree add` takes that.

    `files` are written over that, and are tracked there even if git would ignore them.
    """
    folder = _clear(repo, name)
    # In two steps, because a filter needs its keys first, and the post-checkout hook must run under a time limit.
    repo.git("worktree", "add", "--quiet", "--no-checkout", str(folder), *checkout)
    there = Repo.open(folder)
    there.lock, there.patience = repo.lock, repo.patience
    filters.share_keys(repo, there)
    there.git("read-tree", "--reset", "-u", "--no-recurse-submodules", "HEAD")
    for path, content in files.items():
        if there.read("HEAD", path) != content:
            write_atomic(there.root / path, content)
            if there.ignores(path):
                there.git("add", "--force", "--", path)
    _incomplete(repo, name).unlink(missing_ok=True)
    return there


def remove(repo: Repo, name: str) -> None:
    """Its files must already be on a branch or under a ref. Work in its submodules is kept."""
    if there := existing(repo, name):
        submodules.hand_over(there, repo)
    _clear(repo, name)
    _incomplete(repo, name).unlink(missing_ok=True)


def _clear(repo: Repo, name: str) -> Path:
    folder = folder_for(repo, name)
    folder.parent.mkdir(parents=True, exist_ok=True)
    _incomplete(repo, name).touch()
    shutil.rmtree(folder, ignore_errors=True)
    if folder.exists():
        aside.make_removable(folder)
        shutil.rmtree(folder, ignore_errors=True)
    if folder.exists():  # A container may have left files that belong to root. They must not block the next run.
        folder.rename(folder.with_name(f"undeletable-{os.urandom(4).hex()}"))
    # Git still lists a work tree whose folder is gone. The doubled flag covers one that was killed while being made.
    repo.attempt("worktree", "remove", "--force", "--force", str(folder))
    return folder


def copy_ignored(source: Repo, target: Repo, patterns: Sequence[str]) -> list[str]:
    """Bring the ignored files that a plan's `Copy` names. Returns the patterns that matched none."""
    ignored = source.ignored_files() if patterns else []
    for path in globs.select(ignored, patterns):
        if not os.path.lexists(target.root / path) and not path.endswith("/"):
            (target.root / path).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy2(source.root / path, target.root / path, follow_symlinks=False)
    return [pattern for pattern in patterns if not globs.select(ignored, [pattern])]
