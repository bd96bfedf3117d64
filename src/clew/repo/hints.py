"""Commands for a person to paste. Each works as printed, wherever in the repository clew was started."""

import os
import re
import shlex
from collections.abc import Collection, Sequence
from pathlib import Path

from clew.base.secrets import MARK, mask
from clew.repo.git import Repo
from clew.repo.git.repo import unlisted

_MAX_PATHS = 5
# A git remote's token can stand alone before the host, or in the query, where `mask` would not recognise it.
_URL_LOGIN = re.compile(r"(https?://)[^\s/]*(?=@)", re.I)
_URL_QUERY = re.compile(r"(https?://[^\s?]*\?)[^\s'\"]+", re.I)


def masked_command(arguments: Sequence[str]) -> str:
    """The `clew` command with these arguments, with any secret in them masked."""
    words = (_URL_QUERY.sub(rf"\1{MARK}", _URL_LOGIN.sub(rf"\1{MARK}", word)) for word in arguments)
    return mask(shlex.join(["clew", *words]), wary=True)


def restore_hint(saved: str, paths: Collection[str] = ()) -> str:
    """How to get back the work that a commit or ref holds. With few `paths`, only those are restored."""
    if 0 < len(paths) <= _MAX_PATHS and all(path.isprintable() for path in paths):
        return f"To get it back: git restore --source {shlex.quote(saved)} -- {' '.join(map(from_top, paths))}"
    return f"To get it back: git cherry-pick --no-commit -m 1 {shlex.quote(saved)}"


def merge_command(repo: Repo, branch: str, plan: str) -> str:
    """The command that takes a run's work from its branch. A merge would bring an ignored plan along, so that ships.

    It stashes the uncommitted plan and rules that the branch has too, which git would refuse to overwrite.
    """
    if repo.ignores(plan):
        return ship_command(repo, plan)
    asked = ("status", "-z", "--no-renames", "--untracked-files=all", "--", plan, ".clew")
    dirty = [entry[3:] for entry in repo.names(*asked, env={"GIT_OPTIONAL_LOCKS": "0"})]
    if others := [path for path in dirty if path != plan]:
        theirs = unlisted(
            repo.attempt("diff", "-z", "--name-only", f"HEAD...refs/heads/{branch}", "--", *others).stdout
        )
        dirty = [path for path in dirty if path == plan or path in theirs]
    stash = f"git stash push --include-untracked -- {' '.join(map(from_top, dirty))} && " if dirty else ""
    return f"{stash}git merge {shlex.quote(branch)}"


def ship_command(repo: Repo, plan: str) -> str:
    return f"clew ship {plan_path(repo, plan)}"


def plan_path(repo: Repo, plan: str) -> str:
    """A plan's path as a command takes it in the current folder."""
    from_outside = not Path.cwd().is_relative_to(repo.root) and Path(plan).is_file()
    return as_argument(plan) if from_outside else from_here(repo, plan)


def plan_argument(repo: Repo, plan: str) -> str:
    """Like `plan_path`, but empty for `PRD.md`, which is the default."""
    return "" if (path := plan_path(repo, plan)) == "PRD.md" else path


def from_here(repo: Repo, path: str) -> str:
    """One of the repository's paths, relative to the current folder, for a command that takes no pathspec."""
    return as_argument(os.path.relpath(repo.root / path))


def as_argument(path: str) -> str:
    """A path that the shell will not split, and that a program will not take for a flag."""
    return shlex.quote(f"./{path}" if path.startswith("-") else path)


def from_top(path: str) -> str:
    """A pathspec that names the same file from any folder, and in any work tree."""
    return shlex.quote(f":(top,literal){path}" if set(path) & set("*?[\\:!^") else f":/{path}")
