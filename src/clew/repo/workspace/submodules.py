"""Submodules: keeping their checkouts in step with the index, and their work safe when a worktree goes."""

import os
import shlex
import shutil
import zlib
from collections.abc import Collection, Iterator
from pathlib import Path

from clew.base.errors import BLOCKED, ClewError
from clew.base.events import Events
from clew.repo.git import Repo, history, trees
from clew.repo.git.repo import complaint, unlisted
from clew.repo.store import KEPT_REFS
from clew.repo.workspace import aside
from clew.repo.workspace.index import Index

_FETCH = ("fetch", "--quiet", "--no-tags", "--no-recurse-submodules")
_AS_AGENT = history.AGENT_IDENTITY | {"GIT_AUTHOR_NAME": "clew agent", "GIT_AUTHOR_EMAIL": history.AGENT_EMAIL}


def declared(repo: Repo) -> dict[str, str]:
    """The name of each submodule in `.gitmodules`, by its path."""
    if not (repo.root / ".gitmodules").is_file():
        return {}
    found = repo.attempt("config", "-z", "--file", ".gitmodules", "--get-regexp", r"^submodule\..*\.path$").stdout
    entries = (entry.partition("\n") for entry in unlisted(found))
    names = {path.rstrip("/"): key.removeprefix("submodule.").removesuffix(".path") for key, _, path in entries}
    return {path: name for path, name in names.items() if ".." not in name.split("/") and not name.startswith("/")}


def checked_out(repo: Repo, path: str) -> Repo | None:
    """The submodule at this path, if it has a commit checked out."""
    folder = repo.root / path
    if not os.path.lexists(folder / ".git") or folder.is_symlink():
        return None
    try:
        found = Repo.find(folder)
    except ClewError:
        return None
    return found if found and found.git_dir != repo.git_dir and found.resolve("HEAD") else None


def among(repo: Repo, untracked: Collection[str]) -> list[str]:
    """The submodules that git lists, with a closing slash, as it would any repository that it does not track yet."""
    repositories = [path[:-1] for path in untracked if path.endswith("/")]
    return [path for path in declared(repo).keys() & repositories if checked_out(repo, path)] if repositories else []


def has_unpublished_head(submodule: Repo) -> bool:
    """Whether it is at a commit that, as far as it knows, no remote has."""
    return bool(submodule.git("rev-list", "-1", "HEAD", "--not", "--remotes", "--tags"))


def _edited(submodule: Repo) -> list[str]:
    """Git's status of each file with uncommitted changes: two letters, a space and the path."""
    asked = ("status", "--porcelain", "-z", "--no-renames", "--untracked-files=all", "--ignore-submodules=none")
    return submodule.names(*asked, env={"GIT_OPTIONAL_LOCKS": "0"})


def _changed_at(path: Path) -> float:
    return path.lstat().st_ctime if os.path.lexists(path) else 0


def fingerprint(submodule: Repo) -> str:
    """It changes when the uncommitted changes do. An untracked file counts by name, since a build writes it again."""
    edits = [(entry, entry[0] == "?" or _changed_at(submodule.root / entry[3:])) for entry in _edited(submodule)]
    return f"{zlib.crc32(ascii(edits).encode()):08x}"


def last_touched(submodule: Repo) -> float:
    """When it was last moved to another commit, or had a file edited."""
    places = [submodule.git_dir / "logs/HEAD", *(submodule.root / entry[3:] for entry in _edited(submodule))]
    return max(map(_changed_at, places))


def restore_hint(owner: Repo, path: str, ref: str) -> str:
    # This may be stored in the plan, so it cannot depend on the folder that clew was started in.
    restore = f'git -C "$(git rev-parse --show-toplevel)"/{shlex.quote(path)} restore --source {ref} -- .'
    first = "" if checked_out(owner, path) else "git submodule update --init --recursive && "
    return f"To get the changes in {path}: {first}{restore}"


def keep_edits(submodule: Repo) -> str | None:
    """Put its uncommitted changes under a ref of its own, and return that, if there are any."""
    with trees.scratch_index(submodule, "HEAD") as env:
        submodule.attempt("add", "--all", "--ignore-errors", env=env)
        tree = submodule.git("write-tree", env=env)
    if tree == submodule.resolve("HEAD^{tree}"):
        return None
    snapshot = ("commit-tree", "--no-gpg-sign", "-p", "HEAD", "-m", "Changes that were not committed", tree)
    return _keep(submodule, submodule.git(*snapshot, env=_AS_AGENT))


def discard_edits(submodule: Repo) -> None:
    """Undo the changes that `keep_edits` has saved."""
    submodule.git("add", "--all")
    submodule.git("reset", "--quiet", "--hard")


def _keep(submodule: Repo, commit: str) -> str:
    submodule.git("update-ref", ref := f"{KEPT_REFS}/{commit[:12]}", commit)
    return ref


def check_out(repo: Repo, index: Index, path: str, commit: str, emit: Events, *, is_new: bool) -> None:
    """Bring a submodule to the commit that the index now names. One that the person has not checked out stays so."""
    if not (submodule := checked_out(repo, path)):
        if is_new and (name := declared(repo).get(path)):
            add_back(repo, index, path, name)
        return
    if (head := submodule.git("rev-parse", "HEAD")) == commit:
        return
    if has_unpublished_head(submodule):
        hint = restore_hint(repo, path, _keep(submodule, head))
        emit("notice", f"The submodule {path} is moved off a commit that no remote has. {hint}")
    _fetch(repo, submodule, commit)
    target = ["-"] if submodule.resolve("@{-1}") == commit else ["--detach", commit]  # Back to its branch, if it can.
    if submodule.attempt("checkout", "--quiet", *target).returncode:
        if ref := keep_edits(submodule):
            cause = f"The submodule {path} had uncommitted changes that do not fit the commit that it is moved to."
            emit("warning", f"{cause} {restore_hint(repo, path, ref)}")
        if (done := submodule.attempt("checkout", "--quiet", "--force", *target)).returncode:
            cause = f"The submodule {path} cannot be brought to commit {commit[:12]}: {complaint(done)}"
            raise ClewError(cause, "Put it right with `git submodule update`, then run again.", exit_code=BLOCKED)
    if declared(submodule):
        submodule.attempt("submodule", "update", "--checkout", "--recursive", give_up=repo.patience.timer())


def _fetch(repo: Repo, submodule: Repo, commit: str) -> None:
    """Each work tree has a store of its own for a submodule. Those are tried before its remote."""
    stores = [repo.common_dir, *repo.common_dir.glob("worktrees/*")]
    inside = submodule.git_dir.relative_to(repo.git_dir) if submodule.git_dir.is_relative_to(repo.git_dir) else None
    for source in [*(str(store / inside) for store in stores if inside and (store / inside).is_dir()), "origin"]:
        if submodule.resolve(f"{commit}^{{commit}}"):
            return
        submodule.attempt(*_FETCH, source, commit, give_up=repo.patience.timer())


def move(repo: Repo, index: Index, old: str, new: str) -> bool:
    """Move a submodule with all that is in it, which taking it out and adding it again would not."""
    if not checked_out(repo, old) or os.path.lexists(repo.root / new):
        return False
    (repo.root / new).parent.mkdir(parents=True, exist_ok=True)
    moved = index.attempt("mv", "--", old, new)
    aside.remove_empty_folders(repo.root, old)
    return moved


def take_out(repo: Repo, path: str, emit: Events) -> None:
    """A submodule is leaving the index. Git would leave its files, and a store that keeps it from being added again."""
    if not (submodule := checked_out(repo, path)):
        return
    _keep(submodule, submodule.git("rev-parse", "HEAD"))
    name = None if repo.resolve(f"HEAD:{path}") else declared(repo).get(path)  # Else the store is the person's.
    if name and submodule.git_dir.is_relative_to(repo.git_dir if (submodule.root / ".git").is_file() else repo.root):
        if (spare := repo.store.spare_submodules / name).exists():
            _move(spare, aside.new_folder(repo) / path / ".git")
        _move(submodule.git_dir, spare)
    emit("notice", f"The files of the submodule {path} are in {aside.move_out(repo, [path])}")


def add_back(repo: Repo, index: Index, path: str, name: str) -> None:
    """Only from a store that is here already, since the URL may be an agent's, which no person has seen."""
    store, spare = repo.git_dir / "modules" / name, repo.store.spare_submodules / name
    if spare.is_dir() and not store.exists():
        _move(spare, store)
    if store.is_dir():
        index.attempt("submodule", "update", "--init", "--checkout", "--no-fetch", "--", path)


def _move(source: Path, target: Path) -> None:
    target.parent.mkdir(parents=True, exist_ok=True)
    shutil.move(source, target)


def hand_over(worktree: Repo, owner: Repo, bumped: Collection[str] = ()) -> dict[str, str]:
    """Copy to `owner`'s stores what only this worktree's submodules have, and the commits that those `bumped` are at.

    Returns, by each submodule's path, the ref that now holds its uncommitted changes.
    """
    edits = {}
    for path, name in declared(worktree).items():
        if not (submodule := checked_out(worktree, path)):
            continue
        theirs = checked_out(owner, path) or _store(owner.git_dir / "modules" / name)
        if ref := keep_edits(submodule):
            edits[path] = ref
        if path in bumped:
            _keep(submodule, submodule.git("rev-parse", "HEAD"))
        if theirs.git_dir != submodule.git_dir:
            _copy_work(submodule, theirs)
        edits |= {f"{path}/{inner}": ref for inner, ref in hand_over(submodule, theirs).items()}
    for spare in _stores_in(worktree.store.spare_submodules) if worktree.git_dir != owner.git_dir else ():
        _copy_work(
            _store(spare), _store(owner.store.spare_submodules / spare.relative_to(worktree.store.spare_submodules))
        )
    return edits


def _store(folder: Path) -> Repo:
    """A submodule's store by itself. Its settings may name a work tree that is gone."""
    return Repo(folder, folder, folder, {"GIT_DIR": str(folder), "GIT_WORK_TREE": str(folder)})


def _stores_in(folder: Path) -> Iterator[Path]:
    for parent, folders, files in os.walk(folder):
        if "HEAD" in files and "objects" in folders:
            folders.clear()
            yield Path(parent)


def _copy_work(source: Repo, target: Repo) -> None:
    tips = set(source.git("rev-parse", "HEAD", "--branches", "--glob=refs/stas[h]").split())
    for commit in tips.intersection(source.git("rev-list", *tips, "--not", "--remotes").split()):
        _keep(source, commit)
    if not source.git("for-each-ref", "--count=1", KEPT_REFS):
        return
    if (target.git_dir / "HEAD").exists():
        target.git(*_FETCH, "--update-shallow", str(source.git_dir), f"+{KEPT_REFS}/*:{KEPT_REFS}/*")
    else:
        shutil.copytree(source.git_dir, target.git_dir, symlinks=True, dirs_exist_ok=True)
        (target.git_dir / "index").unlink(missing_ok=True)
        target.attempt("config", "--unset", "core.worktree")
