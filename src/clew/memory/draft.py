"""Memory files as they would be after some changes. Nothing reaches the disk until `save`."""

import os
import re
import time
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path

from clew.errors import ClewError
from clew.files import Encoding, decode, locked, read_bytes, write_atomic
from clew.memory.layout import Layout, require
from clew.memory.notes import Entry, Note, parse


def readable(data: bytes) -> str:
    """Text for reading only. A stray byte must not cost an agent its briefing; `check` reports it."""
    try:
        return decode(data, "")[0]
    except ClewError:
        return data.decode(errors="replace").replace("\0", "")


class Draft:
    def __init__(self, layout: Layout, over: Mapping[str, bytes] | None = None) -> None:
        """`over` holds contents that are not written yet, and that stand in for those on disk."""
        self.layout = layout
        self._over = over or {}
        self._before: dict[str, bytes] = {}
        self._texts: dict[str, str] = {}
        self._encodings: dict[str, Encoding] = {}

    def text(self, path: str) -> str:
        """Empty for a file that does not exist."""
        if path not in self._texts:
            file = self.layout.root / path
            data = self._over.get(self._target(path)) if self._over else None
            self._before[path] = data if data is not None else read_bytes(file) if file.is_file() else b""
            self._texts[path] = readable(self._before[path])
        return self._texts[path]

    def note(self, path: str) -> Note:
        return parse(path, self.text(path), self.layout.kind_in(path))

    def put(self, path: str, text: str) -> None:
        """Refuses a file whose encoding is unknown, since saving it would damage it."""
        self.text(path)
        if path not in self._encodings:
            self._encodings[path] = decode(self._before[path], path)[1]
        self._texts[path] = text

    def insert(self, path: str, at: int, text: str) -> None:
        """Put lines before line `at`, with the file's own line ends."""
        lines = self.note(path).lines
        self._splice(path, "".join(lines[:at]), text, "".join(lines[at:]))

    def _splice(self, path: str, above: str, text: str, below: str) -> None:
        found = re.search(r"\r\n|\r|\n", above or below)
        end = found[0] if found else "\n"
        if above and not above.endswith(("\n", "\r")):
            above += end
        # What follows an open fence or comment would be hidden. Most logs have neither, and are spared the parsing.
        if not below and any(mark in above for mark in ("```", "~~~", "<!--")) and self.note(path).unclosed:
            above += self.note(path).unclosed + end * 2
        self.put(path, above + f"{text}\n".replace("\n", end) + below)

    def append(self, path: str, text: str, *, title: str = "") -> None:
        """Add to the end of a file, or start it under `title`."""
        above = self.text(path)
        last = "".join(above[-20_000:].splitlines()[-1:]).rstrip()
        if not above and title:
            text = f"# {title}\n\n{text}"
        elif last and not (text.startswith("- ") and last.lstrip().startswith("- ")):
            text = f"\n{text}"
        self._splice(path, above, text, "")

    def source(self, entry: Entry) -> str:
        """An entry as the file has it, comments included."""
        return "\n".join(line.rstrip() for line in self.note(entry.path).lines[entry.start : entry.end])

    def rewrite(self, first_lines: Mapping[Entry, str]) -> None:
        """Give entries other first lines. No line moves."""
        for path in sorted({entry.path for entry in first_lines}):
            lines = list(self.note(path).lines)
            for entry, line in first_lines.items():
                if entry.path == path:
                    lines[entry.start] = line + lines[entry.start][len(lines[entry.start].rstrip("\r\n")) :]
            self.put(path, "".join(lines))

    def remove(self, entries: Iterable[Entry]) -> None:
        gone: dict[str, set[int]] = {}
        for entry in entries:
            gone.setdefault(entry.path, set()).update(range(entry.start, entry.end))
        for path, numbers in gone.items():
            lines = self.note(path).lines
            blank = {at for at, line in enumerate(lines) if not line.strip()} | {len(lines)}
            for at in sorted(numbers):  # Where a whole block goes, so does the blank line that set it off.
                if at - 1 in blank and at - 1 not in numbers:
                    after = next(n for n in range(at, len(lines) + 1) if n not in numbers)
                    numbers |= {at - 1} if after in blank else set()
            self.put(path, "".join(line for at, line in enumerate(lines) if at not in numbers))

    def changes(self) -> dict[str, bytes]:
        """The new contents, by the path that really holds them. Archives come first: see `save`."""
        paths = sorted(self._encodings, key=lambda path: not self.layout.is_archive(path))
        contents = {path: self._encodings[path].encode(self._texts[path]) for path in paths}
        return {self._target(path): data for path, data in contents.items() if data != self._before[path]}

    def save(self) -> None:
        """Each file is replaced in one step, and an entry is in the archive before it leaves its file."""
        for path, data in self.changes().items():
            _sweep(self.layout.root / path)
            write_atomic(self.layout.root / path, data)

    def _target(self, path: str) -> str:
        return os.path.relpath(os.path.realpath(f"{self.layout.root}/{path}"), os.path.realpath(self.layout.root))


@contextmanager
def editing(root: Path) -> Iterator[Draft]:
    """One writer at a time. The lock is on the folder itself, so it needs no git and leaves no file behind."""
    with locked(root):
        draft = Draft(require(root))
        yield draft
        draft.save()


def _sweep(path: Path) -> None:
    """Remove the half-written copies that a killed writer left beside a file."""
    with suppress(OSError):
        for scratch in path.parent.glob(f".{path.name}.????????.tmp"):
            if time.time() - scratch.stat().st_mtime > 5:
                scratch.unlink()
