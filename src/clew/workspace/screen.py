"""What must be dealt with before changed files can enter git: caches, nested repositories, bulk and secrets."""

import os
import re
import shutil
import time
from collections import Counter
from collections.abc import Callable, Iterable
from pathlib import Path

from clew import secrets
from clew.git import Repo, trees

MAX_FILE_BYTES = 20_000_000
MAX_TOTAL_BYTES = 100_000_000
MAX_NEW_FILES = 2_000
_CACHE = re.compile(r"(?:.*/)?(?:__pycache__/[^/]+\.pyc|\.(?:pytest|mypy|ruff)_cache/.*|\.DS_Store|\.coverage)")
_DEPENDENCIES = re.compile(r"(?:.*?/)??(?:node_modules|\.venv|site-packages)/")


def drop_caches(root: Path, changed: trees.Changes) -> None:
    """Running a test suite leaves these in a project that does not ignore them. They are nobody's work."""
    for path in [path for path, how in changed.items() if how == "A" and _CACHE.fullmatch(path)]:
        (root / path).unlink(missing_ok=True)
        _remove_empty_folders(root, path)
        del changed[path]


def bulk(root: Path, changed: trees.Changes) -> list[str]:
    """The paths that are too much to commit: a giant file, a folder of dependencies, or thousands of new files."""
    sizes = {path: _size(root / path) for path, how in changed.items() if how != "D"}
    found = {path for path, size in sizes.items() if size > MAX_FILE_BYTES}
    new = [path for path, how in changed.items() if how == "A"]
    installed = [path for path in new if _DEPENDENCIES.match(path)]
    found.update(installed if len(installed) > 50 else ())
    rest = [path for path in new if path not in found]
    # Files that were only moved are no addition.
    moved = len(changed) - len(sizes)
    if len(rest) - moved > MAX_NEW_FILES or (len(rest) > moved and sum(map(sizes.__getitem__, rest)) > MAX_TOTAL_BYTES):
        biggest = Counter(path.partition("/")[0] for path in rest).most_common(1)[0][0]
        inside = [path for path in rest if path.partition("/")[0] == biggest]
        found.update(inside if 2 * len(inside) > len(rest) else rest)
    return sorted(found)


def tops(paths: Iterable[str]) -> list[str]:
    """Shorten a long list of paths to the folders that hold them."""
    paths = list(paths)
    return paths if len(paths) <= 5 else sorted({"".join(path.partition("/")[:2]) for path in paths})


def move_out(repo: Repo, paths: Iterable[str]) -> Path:
    """Move files that git must not hold out of the work tree, and return the folder that now has them."""
    folder = repo.store / "aside" / f"{time.strftime('%Y%m%d-%H%M%S')}-{os.urandom(2).hex()}"
    for path in paths:
        (folder / path).parent.mkdir(parents=True, exist_ok=True)
        shutil.move(repo.root / path, folder / path)
        _remove_empty_folders(repo.root, path)
    return folder


def new_secrets(root: Path, path: str, before: Callable[[], bytes | None], *, mask: bool) -> list[str]:
    """`path:line (kind)` for the secrets that were not in a file before. With `mask`, they are masked in it."""
    file = root / path
    if file.is_symlink() or not file.is_file():
        return []
    data = file.read_bytes()
    codec = "utf-16" if data[:2] in (b"\xff\xfe", b"\xfe\xff") and len(data) % 2 == 0 else "utf-8"
    errors = "replace" if codec == "utf-16" else "surrogateescape"
    text = data.decode(codec, errors)
    if not (found := secrets.find(text)):
        return []
    old = (before() or b"").decode(codec, errors)
    new = [secret for secret in found if text[secret.start : secret.end] not in old]
    places = [f"{path}:{text.count(chr(10), 0, secret.start) + 1} ({secret.kind})" for secret in new[:5]]
    if new and mask:
        kept = [
            text[start:end]
            for start, end in zip([0, *(s.end for s in new)], [*(s.start for s in new), None], strict=True)
        ]
        file.chmod(file.stat().st_mode | 0o200)
        file.write_bytes("[masked]".join(kept).encode(codec, errors))
    return places


def _size(path: Path) -> int:
    try:
        return path.lstat().st_size
    except OSError:
        return 0


def _remove_empty_folders(root: Path, path: str) -> None:
    for folder in Path(path).parents[:-1]:
        try:
            (root / folder).rmdir()
        except OSError:
            return
