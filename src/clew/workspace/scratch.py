"""Throw-away copies of a work tree, for things that must change nothing."""

import os
import shutil
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from clew.git import Repo

_MAX_READ_BYTES = 20_000_000


@contextmanager
def reading_copy(original: Path, files: Iterable[str], repo: Repo | None) -> Iterator[Path]:
    """For an agent to read. Not every agent can be held to reading, so it has no link that leads back."""
    with _place_for(original) as root:
        if repo:
            _clone(repo, original, root).attempt("read-tree", "HEAD")
        root.mkdir(exist_ok=True)
        for path in files:
            source = original / path
            if source.is_file() and source.stat().st_size <= _MAX_READ_BYTES and os.access(source, os.R_OK):
                (root / path).parent.mkdir(parents=True, exist_ok=True)
                shutil.copy2(source, root / path)
        yield root


@contextmanager
def scratch_copy(repo: Repo) -> Iterator[Repo]:
    """For checks to run in. Uncommitted changes are committed there. Ignored files, like dependencies, are linked."""
    with _place_for(repo.root) as root:
        copy = _clone(repo, repo.root, root)
        for name, value in (("user.name", "clew"), ("user.email", "clew@clew.invalid"), ("commit.gpgsign", "false")):
            copy.git("config", name, value)
        copy.git("config", "core.hooksPath", os.devnull)
        copy.git("symbolic-ref", "HEAD", "refs/heads/scratch")
        if head := repo.resolve("HEAD"):
            copy.git("update-ref", "HEAD", head)
        # Git still lists what a folder held after a link has replaced it. Copying that would write through the link.
        absent = set(repo.names("diff-files", "-z", "--name-only", "--diff-filter=D"))
        for path in sorted({*repo.names("ls-files", "-z", "--cached", "--others", "--exclude-standard")} - absent):
            if (repo.root / path).is_file() or (repo.root / path).is_symlink():
                (root / path).parent.mkdir(parents=True, exist_ok=True)
                shutil.copy2(repo.root / path, root / path, follow_symlinks=False)
        copy.git("add", "--all", "--force")
        copy.attempt("commit", "--quiet", "--message", "Uncommitted changes")
        ignored = repo.ignored_files(whole_folders=True)
        links = [path for path in (name.rstrip("/") for name in ignored) if (root / path).parent.is_dir()]
        for path in links:
            if not os.path.lexists(root / path):
                (root / path).symlink_to(repo.root / path)
        (copy.git_dir / "info").mkdir(exist_ok=True)
        (copy.git_dir / "info" / "exclude").write_bytes(b"".join(os.fsencode(f"/{path}\n") for path in links))
        yield copy


@contextmanager
def _place_for(original: Path) -> Iterator[Path]:
    with tempfile.TemporaryDirectory(prefix="clew-copy-", ignore_cleanup_errors=True) as top:
        yield Path(top).resolve() / (original.name or "project")


def _clone(repo: Repo, original: Path, root: Path) -> Repo:
    """The history and no files. `origin/main` can be compared with, but there is no remote to push to."""
    repo.git("clone", "--quiet", "--shared", "--no-checkout", "--template=", "-oorigin", str(original), str(root))
    clone = Repo.open(root)
    clone.git("config", "--remove-section", "remote.origin")
    return clone
