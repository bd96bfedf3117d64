"""Files that git cannot hold, kept in `.git/clew/aside/` instead of being lost."""

import os
import shutil
import stat
import time
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from clew.repo.git import Repo


def new_folder(repo: Repo) -> Path:
    return repo.store.aside / f"{time.strftime('%Y%m%d-%H%M%S')}-{os.urandom(2).hex()}"


def move_out(repo: Repo, paths: Iterable[str]) -> Path:
    """Move these out of the work tree, and return the folder that now has them."""
    folder = new_folder(repo)
    for path in paths:
        (folder / path).parent.mkdir(parents=True, exist_ok=True)
        make_writable((repo.root / path).parent)
        make_removable(repo.root / path)
        shutil.move(repo.root / path, folder / path)
        remove_empty_folders(repo.root, path)
    return folder


def copy_out(repo: Repo, paths: Iterable[str]) -> Path:
    """The same, for files that must also stay where they are."""
    folder = new_folder(repo)
    for path in paths:
        copy(repo.root / path, folder / path)
    return folder


def copy(source: Path, target: Path) -> None:
    target.parent.mkdir(parents=True, exist_ok=True)
    target.unlink(missing_ok=True)
    shutil.copy2(source, target, follow_symlinks=False)


def make_writable(folder: Path) -> None:
    with suppress(OSError):
        if stat.S_ISDIR(mode := folder.lstat().st_mode) and ~mode & stat.S_IRWXU:
            folder.chmod(mode | stat.S_IRWXU)


def make_removable(top: Path) -> None:
    """Go makes the folders of its module cache read-only, and nothing in such a folder can be moved or deleted."""
    make_writable(top)
    for parent, folders, _ in () if top.is_symlink() else os.walk(top):
        for name in folders:
            make_writable(Path(parent, name))


def remove_empty_folders(root: Path, path: str) -> None:
    for folder in Path(path).parents[:-1]:
        try:
            (root / folder).rmdir()
        except OSError:
            return
