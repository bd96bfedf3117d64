"""Finding out from access times which gates read the files that clew itself writes, such as the plan."""

import os
import re
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from pathlib import Path


class FileAccess:
    """Knows which `watched` files each gate read. In doubt it says that a gate did, which only costs another run."""

    def __init__(self, root: Path) -> None:
        self._root = root
        self.watched: set[str] = set()
        self._unread_by: dict[str, set[str]] = {}
        """By gate, the files that it did not read when it last ran."""
        self._records_access: bool | None = None

    def may_read(self, gate: str, paths: Collection[str]) -> bool:
        """Whether a gate may read any of these files. One that runs git may, since git reads its own copies unseen."""
        return bool(re.search(r"\bgit\s", gate)) or not self._unread_by.get(gate, set()).issuperset(paths)

    def has_run(self, gate: str) -> bool:
        return gate in self._unread_by

    @contextmanager
    def watching(self, gate: str) -> Iterator[None]:
        paths = [path for path in self.watched if self._reset_access_time(path)]
        yield
        self._unread_by[gate] = {path for path in paths if _accessed(self._root / path) == 0}

    def _reset_access_time(self, path: str) -> bool:
        """Set a file's access time to zero, and return whether reading the file would change it."""
        file = self._root / path
        try:
            os.utime(file, ns=(0, file.stat().st_mtime_ns))
            if self._records_access is None:  # A file system may be mounted with `noatime`.
                file.read_bytes()
                self._records_access = _accessed(file) != 0
                return self._reset_access_time(path)
        except OSError:
            return False
        return self._records_access


def _accessed(file: Path) -> int | None:
    try:
        return file.stat().st_atime_ns
    except OSError:
        return None
