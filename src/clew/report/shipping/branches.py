"""Naming the shipped branch. It only ever moves one that it made for this job, and that nobody has touched."""

import shlex
from itertools import count
from typing import NamedTuple

from clew.base.errors import ClewError
from clew.repo.git import Repo
from clew.repo.store import RUN_BRANCHES, shipped_refs
from clew.report.shipping.source import JobSource


class ShippedBranch(NamedTuple):
    name: str
    tip: str | None = None
    """Where an earlier `clew ship` left it."""
    covers: str | None = None
    """The job's commit that it was made from, if others have the branch, so that it may only be added to."""
    remark: str = ""


def choose(repo: Repo, source: JobSource, wanted: str | None, default: str) -> ShippedBranch:
    """A name that was asked for must be free. The default gets a number if it is not."""
    if wanted is not None:
        is_valid = not repo.attempt("check-ref-format", f"refs/heads/{wanted}").returncode
        if not is_valid or wanted.startswith("-") or wanted in ("HEAD", "@"):
            raise ClewError(f"`{wanted}` cannot be the name of a git branch.")
        if f"{wanted}/".startswith(RUN_BRANCHES):
            raise ClewError(f"The branches under {RUN_BRANCHES} are those of runs.", "Choose another name.")
    names = (default if number == 1 else f"{default}-{number}" for number in count(1))
    obstacle = ""
    while isinstance(found := _try(repo, source, wanted or next(names)), str):
        if wanted:
            free = choose(repo, source, None, wanted.replace("/", "-") if "in the way" in found else wanted).name
            raise ClewError(f"{found} It is left as it is.", f"Choose another name: --branch {shlex.quote(free)}")
        obstacle = found
    return found._replace(remark=obstacle and f"{obstacle} It is left as it is.")


def _try(repo: Repo, source: JobSource, name: str) -> ShippedBranch | str:
    """The branch, or why it cannot be used."""
    ref = f"refs/heads/{name}"
    listed = repo.git("for-each-ref", "--format=%(refname) %(objectname) %(worktreepath)", "refs/heads", "refs/remotes")
    refs = {each: (tip, folder) for each, tip, folder in (line.split(" ", 2) for line in listed.split("\n") if line)}
    if clash := next((each for each in refs if each.startswith(f"{ref}/") or ref.startswith(f"{each}/")), None):
        return f"The branch {clash.removeprefix('refs/heads/')} is in the way of {name}."
    pushed = [each for each in refs if each.startswith("refs/remotes/") and each.split("/", 3)[-1] == name]
    made, covered = map(repo.resolve, shipped_refs(source.identity, name))
    tip, folder = refs.get(ref, (None, ""))
    if not tip:
        return f"A remote has a branch called {name}." if pushed else ShippedBranch(name)
    if tip != made:
        return f"The branch {name} has changed since it was shipped." if made else f"There is a branch called {name}."
    if folder:
        return f"The branch {name} is checked out."
    if any(not repo.is_ancestor(each, tip) for each in pushed):
        return f"Someone has pushed to the branch {name}."
    holders = repo.git(
        "for-each-ref", "--format=%(refname)", f"--contains={tip}", "refs/heads", "refs/remotes", "refs/tags"
    )
    if not pushed and holders == ref:
        return ShippedBranch(name, tip)
    if covered not in source.main_line:
        return f"The branch {name} has been shared, and the job has been rebased since, so it cannot be added to."
    return ShippedBranch(name, tip, covered)


def move(repo: Repo, source: JobSource, branch: ShippedBranch, commit: str) -> None:
    """All or nothing, and only if the branch is still where it was."""
    made, covered = shipped_refs(source.identity, branch.name)
    ref = f"refs/heads/{branch.name}"
    steps = [f"update {ref} {commit} {branch.tip}" if branch.tip else f"create {ref} {commit}"]
    steps += [f"update {made} {commit}", f"update {covered} {source.tip}"]
    repo.git("update-ref", "-m", "clew ship", "--stdin", stdin="".join(f"{step}\n" for step in steps).encode())
