"""A throw-away copy of a work tree, for trying things that must change nothing."""

import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from clew.git import Repo


@contextmanager
def scratch_copy(repo: Repo) -> Iterator[Repo]:
    """Uncommitted changes are committed there. Ignored files, such as installed dependencies, are linked to."""
    with tempfile.TemporaryDirectory(prefix="clew-", ignore_cleanup_errors=True) as top:
        root = Path(top).resolve() / repo.root.name
        repo.git("clone", "--quiet", "--shared", "--no-checkout", "--template=", str(repo.root), str(root))
        copy = Repo.open(root)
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
