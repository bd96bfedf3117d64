"""A copy of a project for an agent to read. Not every agent can be held to reading, so nothing in it leads back."""

import os
import shutil
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from clew.git import Repo

_MAX_COPIED = 20_000_000


@contextmanager
def reading_copy(original: Path, files: Iterable[str], repo: Repo | None) -> Iterator[Path]:
    """These files and the history, but no remote and no link."""
    with tempfile.TemporaryDirectory(prefix="clew-copy-", ignore_cleanup_errors=True) as top:
        root = Path(top).resolve() / (original.name or "project")
        if repo:
            repo.git("clone", "--quiet", "--shared", "--no-checkout", "--template=", str(original), str(root))
            clone = Repo.open(root)
            for remote in clone.git("remote").split():
                clone.git("remote", "remove", remote)
            clone.attempt("read-tree", "HEAD")
        root.mkdir(exist_ok=True)
        for path in files:
            source = original / path
            if source.is_file() and source.stat().st_size <= _MAX_COPIED and os.access(source, os.R_OK):
                (root / path).parent.mkdir(parents=True, exist_ok=True)
                shutil.copy2(source, root / path)
        yield root
