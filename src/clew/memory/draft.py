"""Memory files as they would be after some changes. Nothing reaches the disk until `save`."""

import os
import time
from collections.abc import Iterable, Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager, suppress
from pathlib import Path

from clew.base import formatters
from clew.base.errors import ClewError
from clew.base.files import Encoding, TooLarge, decode, read_bytes, write_atomic
from clew.base.locks import locked
from clew.base.text import line_end, split_lines
from clew.memory import borrowing
from clew.memory.finding import require
from clew.memory.layout import Layout
from clew.memory.notes import Entry, ParsedFile, parse


class MemoryDraft:
    """Reads memory files as they are needed, and holds changes to them until they are saved."""

    def __init__(
        self, layout: Layout, over: Mapping[str, bytes] | None = None, *, skip_unreadable: bool = False
    ) -> None:
        """`over` holds contents that are not written yet, and that stand in for those on disk.

        With `skip_unreadable`, a file that cannot be read counts as empty, and its error goes in `unreadable`.
        """
        self.layout = layout
        self.unreadable: dict[str, ClewError] = {}
        self._over = over or {}
        self._skip_unreadable = skip_unreadable
        self._before: dict[str, bytes] = {}
        self._texts: dict[str, str] = {}
        self._encodings: dict[str, Encoding] = {}
        self._changed: list[str] = []
        self._added: dict[str, set[str]] = {}
        """The lines that clew has put in each file whose entries it has changed."""
        self._lost_entries: set[str] = set()
        """The files that have lost entries."""

    def text(self, path: str) -> str:
        """A file's text, with the changes so far. Empty for a file that does not exist."""
        if path not in self._texts:
            text = ""
            with self.reading(path):
                file = self.layout.on_disk(path)
                data = self._over.get(self._target(path)) if self._over else None
                self._before[path] = data if data is not None else read_bytes(file) if file.is_file() else b""
                text, self._encodings[path] = decode(self._before[path], path)
            self._texts[path] = text
        return self._texts[path]

    def note(self, path: str) -> ParsedFile:
        """A file's headings and entries, with the changes so far."""
        with self.reading(path):
            return parse(path, self.text(path), self.layout.kind_in(path))
        return parse(path, "")

    @contextmanager
    def reading(self, path: str) -> Iterator[None]:
        """Apply `skip_unreadable` to an error in reading or parsing this file. One that is too large always raises."""
        try:
            yield
        except ClewError as error:
            if isinstance(error, TooLarge) or not self._skip_unreadable:
                raise
            self.unreadable[path] = error

    def put(self, path: str, text: str) -> None:
        """Replace a file's text. Refuses a file that could not be read, since saving it would lose its contents."""
        self.text(path)
        if path in self.unreadable:
            raise self.unreadable[path]
        self._texts[path] = text
        if path not in self._changed:
            self._changed.append(path)

    def insert(self, path: str, at: int, text: str) -> None:
        """Put lines before line `at`, with the file's own line ends."""
        lines = split_lines(self.text(path))
        self._splice(path, "".join(lines[:at]), text, "".join(lines[at:]))

    def _splice(self, path: str, above: str, text: str, below: str) -> None:
        end = line_end(above or below)
        if above and not above.endswith(("\n", "\r")):
            above += end
        # What follows an open fence or comment would be hidden. Most logs have neither, and are spared the parsing.
        may_be_open = "```" in above or "~~~" in above or above.rfind("<!--") > above.rfind("-->")
        if not below and may_be_open and self.note(path).unclosed:
            above += self.note(path).unclosed + end * 2
        self.put(path, above + f"{text}\n".replace("\n", end) + below)
        self._added.setdefault(path, set()).update(line.rstrip() for line in text.split("\n"))

    def append(self, path: str, text: str, *, title: str = "") -> None:
        """Add to the end of a file, or start it under `title`."""
        above = self.text(path)
        last = "".join(above[-20_000:].splitlines()[-1:]).rstrip()
        if not above and title:
            text = f"# {title}\n\n{text}"
        elif last and not (
            text.startswith("- ") and (last.lstrip().startswith("- ") or formatters.is_ignore_comment(last))
        ):
            text = f"\n{text}"
        self._splice(path, above, text, "")

    def source(self, entry: Entry) -> str:
        """An entry as the file has it, comments included."""
        return "\n".join(line.rstrip() for line in self.note(entry.path).lines[entry.start : entry.end])

    def rewrite(self, first_lines: Mapping[Entry, str]) -> None:
        """Replace the first line of each of these entries."""
        for path in sorted({entry.path for entry in first_lines}):
            lines = list(self.note(path).lines)
            for entry, line in first_lines.items():
                if entry.path == path:
                    lines[entry.start] = line + lines[entry.start][len(lines[entry.start].rstrip("\r\n")) :]
            self.put(path, "".join(lines))
            self._added.setdefault(path, set()).update(first_lines.values())

    def remove(self, entries: Iterable[Entry]) -> None:
        gone: dict[str, set[int]] = {}
        for entry in entries:
            gone.setdefault(entry.path, set()).update(range(entry.start, entry.end))
        for path, numbers in gone.items():
            lines = split_lines(self.text(path))
            blank = {at for at, line in enumerate(lines) if not line.strip()} | {len(lines)}
            for at in sorted(numbers):  # Where a whole block goes, so does the blank line that set it off.
                if at - 1 in blank and at - 1 not in numbers:
                    after = next(n for n in range(at, len(lines) + 1) if n not in numbers)
                    if after in blank:
                        numbers.add(at - 1)
            self.put(path, "".join(line for at, line in enumerate(lines) if at not in numbers))
            self._added.setdefault(path, set())
            self._lost_entries.add(path)

    def changes(self) -> dict[str, bytes]:
        """The new contents of the changed files, by path with links resolved. Archives come first: see `save`."""
        paths = sorted(self._changed, key=lambda path: not self.layout.is_archive(path))
        strict = bool(self._added) and formatters.has_prettier_settings(self.layout.root)
        texts = {
            path: formatters.shielded(self._texts[path], new, strict=strict, sweep=path in self._lost_entries)
            for path, new in self._added.items()
        }
        contents = {path: self._encodings[path].encode(texts.get(path, self._texts[path])) for path in paths}
        return {self._target(path): data for path, data in contents.items() if data != self._before[path]}

    def save(self) -> None:
        """Each file is replaced in one step, and an entry is in the archive before it leaves its file."""
        for path, data in self.changes().items():
            _remove_leftovers(self.layout.root / path)
            write_atomic(self.layout.root / path, data)

    def _target(self, path: str) -> str:
        return os.path.relpath(os.path.realpath(self.layout.on_disk(path)), os.path.realpath(self.layout.root))


@contextmanager
def editing(root: Path, agent: str = "", *, saves: bool = True) -> Iterator[MemoryDraft]:
    """Lock the memory, yield a draft of it, and save that.

    The lock is on the folder, so it needs no git and no file.
    """
    with lock(root):
        draft = MemoryDraft(require(root, agent))
        yield draft
        if saves:
            draft.save()


def lock(root: Path) -> AbstractContextManager[None]:
    """All of a repository's work trees take the same one, since they may share files."""
    return locked(borrowing.origin_of(root) or root)


def _remove_leftovers(path: Path) -> None:
    """Remove the half-written copies that a killed writer left beside a file."""
    with suppress(OSError):
        for scratch in path.parent.glob(f".{path.name}.????????.tmp"):
            if time.time() - scratch.stat().st_mtime > 5:
                scratch.unlink()
