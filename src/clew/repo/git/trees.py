"""Comparing and combining trees, without touching the work tree or its index."""

import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager

from clew.repo.git.repo import Repo, listed

Changes = dict[str, str]
"""By path: `A` for added, `D` for deleted, anything else for modified."""
Entries = dict[str, str]
"""By path: a mode and an object's id, or `ABSENT`."""
ABSENT = ""
AS_IT_IS = ("--no-renames", "--ignore-submodules=none")
"""Flags for a diff that names every entry which differs, whatever the person's settings say."""


def pairs(names: list[str]) -> Changes:
    """Read the output of `--name-status -z`."""
    return dict(zip(names[1::2], names[::2], strict=True))


def changes(repo: Repo, old: str, new: str) -> Changes:
    return pairs(repo.names("diff-tree", "-r", "-z", "--name-status", *AS_IT_IS, old, new))


@contextmanager
def scratch_index(repo: Repo, tree: str) -> Iterator[dict[str, str]]:
    """The variables that point git at a throw-away index that holds this tree."""
    with tempfile.TemporaryDirectory(prefix="clew-") as folder:
        env = {"GIT_INDEX_FILE": os.path.join(folder, "index")}
        repo.git("read-tree", tree, env=env)
        yield env


def replay(repo: Repo, old: str, new: str, *, onto: str) -> str | None:
    """The tree that results from making the change from `old` to `new` on top of `onto`. None if they conflict."""
    patch = repo.raw("diff-tree", "-p", "--binary", "--full-index", *AS_IT_IS, old, new)
    if not patch or old == onto:
        return repo.git("rev-parse", f"{new if patch else onto}^{{tree}}")
    with scratch_index(repo, onto) as env:
        applied = repo.attempt("apply", "--cached", "--3way", "--whitespace=nowarn", stdin=patch, env=env)
        return None if applied.returncode else repo.git("write-tree", env=env)


def entries(repo: Repo, old: str, new: str) -> Entries:
    """What `new` has at each path where it differs from `old`."""
    fields = repo.names("diff-tree", "-r", "-z", "--raw", "--no-abbrev", *AS_IT_IS, old, new)
    facts = (field.split() for field in fields[::2])
    return {
        path: ABSENT if how == "D" else f"{mode} {blob}"
        for path, (_, mode, _, blob, how) in zip(fields[1::2], facts, strict=True)
    }


def edited(repo: Repo, tree: str, new: Entries) -> str:
    """A tree with these entries in place of its own. `tree` is the full id of a tree or a commit."""
    if not new:
        return repo.git("rev-parse", f"{tree}^{{tree}}")
    gone = f"0 {'0' * len(tree)}"
    # Removals come first, since a file may be taking the place of a folder.
    lines = (f"{new[path] or gone}\t{path}" for path in sorted(new, key=lambda path: new[path] != ABSENT))
    with scratch_index(repo, tree) as env:
        repo.git("update-index", "-z", "--index-info", stdin=listed(lines), env=env)
        return repo.git("write-tree", "--missing-ok", env=env)
