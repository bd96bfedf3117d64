"""What must be dealt with before changed files can enter git: caches, bulk, secrets and conflict markers."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path

from clew.base import filetypes, secrets
from clew.repo.git import filters, trees
from clew.repo.workspace import aside
from clew.repo.workspace.committed import Committed

MAX_FILE_BYTES = 20_000_000
MAX_TOTAL_BYTES = 100_000_000
MAX_NEW_FILES = 2_000
_MAX_DEPENDENCY_FILES = 50
_PIECE_BYTES = 4_000_000
_CACHE = re.compile(r"(?:.*/)?(?:__pycache__/[^/]+\.pyc|\.(?:pytest|mypy|ruff)_cache/.*|\.DS_Store|\.coverage)")
_DEPENDENCIES = re.compile(r"(?:.*?/)??(?:node_modules|\.venv|site-packages)/")
_MARKER = re.compile(rb"^(?:<{7,}+|>{7,}+)(?: |\r?$)", re.M)
_SHOWS_EXAMPLES = re.compile(r"\.(?:mdx?|rst|adoc|snap|patch|diff|eml|mbox)$|(?:^|/)_*(?:fixtures?|testdata|tests?)_*/")


def drop_caches(root: Path, changed: trees.Changes) -> None:
    """Running a test suite leaves these in a project that does not ignore them. They are nobody's work."""
    for path in [path for path, how in changed.items() if how == "A" and _CACHE.fullmatch(path)]:
        aside.make_writable((root / path).parent)
        (root / path).unlink(missing_ok=True)
        aside.remove_empty_folders(root, path)
        del changed[path]


def bulk(root: Path, changed: trees.Changes, committed: Committed | None = None) -> list[str]:
    """The paths that are too much to commit: a giant file, a folder of dependencies, or thousands of new files."""
    sizes = {path: _size(root / path) for path, how in changed.items() if how != "D"}
    found = too_much(changed, sizes, {})
    if not found or not committed:
        return found
    in_lfs = {path for path, name in filters.of(committed.repo, sizes).items() if name == filters.LFS}
    rest = {path: how for path, how in changed.items() if path not in in_lfs}
    return too_much(rest, sizes, committed.sizes(rest))


def too_much(changed: trees.Changes, sizes: Mapping[str, int], old_sizes: Mapping[str, int]) -> list[str]:
    """Only growth counts. A file that is large in git may change, and what is deleted makes room for what is moved."""
    deleted = [path for path, how in changed.items() if how == "D"]
    new = [path for path, how in changed.items() if how == "A" and not old_sizes.get(path)]
    grown = [
        path
        for path, how in changed.items()
        if how != "D" and old_sizes.get(path, 0) <= MAX_FILE_BYTES < sizes[path] - old_sizes.get(path, 0)
    ]
    large_gone = [old_sizes[path] for path in deleted if old_sizes.get(path, 0) > MAX_FILE_BYTES]
    likely_moves = sorted(set(grown).intersection(new), key=lambda path: (sizes[path] not in large_gone, path))
    found = set(grown) - set(likely_moves[: len(large_gone)])
    installed = [path for path in new if _DEPENDENCIES.match(path)]
    if len(installed) - sum(bool(_DEPENDENCIES.match(path)) for path in deleted) > _MAX_DEPENDENCY_FILES:
        found.update(installed)
    rest = [path for path in new if path not in found]
    added_bytes = sum(sizes[path] for path in rest) - sum(old_sizes.get(path, 0) for path in deleted)
    if len(rest) - len(deleted) > MAX_NEW_FILES or added_bytes > MAX_TOTAL_BYTES:
        biggest = Counter(path.partition("/")[0] for path in rest).most_common(1)[0][0]
        inside = [path for path in rest if path.partition("/")[0] == biggest]
        found.update(inside if 2 * len(inside) > len(rest) else rest)
    return sorted(found)


def tops(paths: Iterable[str]) -> list[str]:
    """Shorten a long list of paths to the folders that hold them."""
    paths = list(paths)
    return paths if len(paths) <= 5 else sorted({"".join(path.partition("/")[:2]) for path in paths})


def new_secrets(root: Path, path: str, committed: Committed | None, *, mask: bool) -> list[str]:
    """`path:line (kind)` for the secrets that a file would add to git. With `mask`, they are masked in it."""
    file = root / path
    if _size(file) > MAX_FILE_BYTES and not any(_secrets_in(path, piece) for piece in _text_pieces(file)):
        return []
    if file.is_symlink() or not file.is_file():
        return []
    data = file.read_bytes()
    codec = "utf-16" if data[:2] in (b"\xff\xfe", b"\xfe\xff") and len(data) % 2 == 0 else "utf-8"
    errors = "replace" if codec == "utf-16" else "surrogateescape"
    text = data.decode(codec, errors)
    new = _secrets_in(path, text)
    if new and committed:
        values = {text[secret.start : secret.end] for secret in new}
        if filters.transformed(committed.repo, [path]):  # What a filter encrypts or strips never reaches git.
            stored = filters.cleaned(committed.repo, path).decode(codec, errors)
            values = {value for value in values if value in stored}
        values = {value for value in values if not committed.holds(value, path, codec)}
        new = [secret for secret in new if text[secret.start : secret.end] in values]
    places = [f"{path}:{text.count(chr(10), 0, secret.start) + 1} ({secret.kind})" for secret in new[:5]]
    if new and mask:
        kept = [
            text[start:end]
            for start, end in zip([0, *(s.end for s in new)], [*(s.start for s in new), None], strict=True)
        ]
        file.chmod(file.stat().st_mode | 0o200)
        file.write_bytes(secrets.MARK.join(kept).encode(codec, errors))
    return places


def _secrets_in(path: str, text: str | bytes) -> list[secrets.Secret]:
    """A lock file puts checksums beside names that are not its author's choice, such as that of a password library."""
    readable = text if isinstance(text, str) else text.decode(errors="surrogateescape")
    return secrets.find(readable, by_name=not filetypes.is_lock_file(path))


def is_still_masked(root: Path, path: str, committed: Committed) -> bool:
    """Whether a file in which clew masked a secret still has the mark."""
    marks = [secrets.MARK.encode(codec) for codec in ("utf-8", "utf-16-le")]
    now = sum(piece.count(mark) for piece in _pieces(root / path) for mark in marks)
    return now > max((sum(map(data.count, marks)) for data in committed.versions(path)), default=0)


def conflict_markers(root: Path, path: str, committed: Committed) -> bool | None:
    """Whether a file has gained a conflict's markers. None if it has lines that could be an example of them."""
    found = [marker for piece in _text_pieces(root / path) for marker in _MARKER.findall(piece)]
    if not found:
        return False
    if len(found) <= max((len(_MARKER.findall(data)) for data in committed.versions(path)), default=0):
        return False
    if path in committed.conflicted:
        return True
    if _size(root / path) < _PIECE_BYTES and committed.holds((root / path).read_text("utf-8", "replace"), path):
        return False  # It was only moved.
    if not (usual := {marker[:1] for marker in found if len(marker.rstrip()) == 7}):
        return False  # Longer ones count only where git wrote them, since they also serve as a banner.
    return True if len(usual) == 2 and not _SHOWS_EXAMPLES.search(path) else None


def _pieces(file: Path) -> Iterator[bytes]:
    """A plain file in pieces that end with a line, since a tracked file may be larger than memory."""
    if file.is_file() and not file.is_symlink():
        with file.open("rb") as opened:
            while piece := opened.read(_PIECE_BYTES):
                yield piece + opened.readline(_PIECE_BYTES)


def _text_pieces(file: Path) -> Iterator[bytes]:
    """The same, for as long as it is text."""
    for piece in _pieces(file):
        if b"\0" in piece[:8_000]:
            return
        yield piece


def _size(path: Path) -> int:
    try:
        return path.lstat().st_size
    except OSError:
        return 0
