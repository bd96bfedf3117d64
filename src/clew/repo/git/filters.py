"""Clean and smudge filters, under which git stores something other than what is on disk."""

import os
import tempfile
from collections.abc import Collection

from clew.repo.git.repo import Repo, listed, unlisted

LFS = "lfs"


def drivers(repo: Repo) -> set[str]:
    """The names of the filters that git has a program for."""
    settings = (name for name, value in repo.settings.items() if value and name.endswith((".clean", ".process")))
    return {name.removeprefix("filter.").rpartition(".")[0] for name in settings if name.startswith("filter.")}


def of(repo: Repo, paths: Collection[str]) -> dict[str, str]:
    """The filter of each of these paths that has one."""
    if not paths or not (known := drivers(repo)):
        return {}
    return {path: name for path, name in named_for(repo, paths).items() if name in known}


def named_for(repo: Repo, paths: Collection[str]) -> dict[str, str]:
    """The same, whether or not this clone has a program for the filter."""
    found = unlisted(repo.raw("check-attr", "-z", "--stdin", "filter", stdin=listed(paths)))
    pairs = zip(found[::3], found[2::3], strict=False)
    return {path: name.lower() for path, name in pairs if name not in ("unspecified", "unset", "set")}


def transformed(repo: Repo, paths: Collection[str]) -> list[str]:
    """Those that a filter strips or encrypts. LFS only keeps a file elsewhere, and gives all of it back."""
    return [path for path, name in of(repo, paths).items() if name != LFS] if drivers(repo) - {LFS} else []


def cleaned(repo: Repo, path: str) -> bytes:
    """What git would store for a file, found without storing it."""
    with tempfile.TemporaryDirectory(prefix="clew-") as folder:
        env = {"GIT_OBJECT_DIRECTORY": folder, "GIT_ALTERNATE_OBJECT_DIRECTORIES": str(repo.common_dir / "objects")}
        return repo.raw("cat-file", "blob", repo.git("hash-object", "-w", "--", path, env=env), env=env)


def share_keys(source: Repo, target: Repo) -> None:
    """git-crypt looks for its keys in each work tree's own git folder, and a new one has none."""
    keys, link = source.common_dir / "git-crypt", target.git_dir / "git-crypt"
    if keys.is_dir() and not os.path.lexists(link):
        link.symlink_to(keys)
