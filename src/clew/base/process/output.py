"""Capturing a command's output in limited memory, however much of it there is."""

from collections.abc import Callable


class Excerpt:
    """Keeps the start and the end of a stream, and counts the bytes that were left out between them."""

    def __init__(self, start: int, end: int) -> None:
        self._start_size, self._end_size = start, end
        self._start, self._end = bytearray(), bytearray()
        self.total = 0

    def write(self, chunk: bytes) -> None:
        self.total += len(chunk)
        room = self._start_size - len(self._start)
        self._start += chunk[:room]
        self._end += chunk[room:]
        if len(self._end) > self._end_size:
            del self._end[: len(self._end) - self._end_size]

    def last(self) -> str:
        """The end alone, without the note on what was left out."""
        return self._end.decode(errors="replace")

    def text(self) -> str:
        start, end = self._start, self._end
        if len(start) + len(end) == self.total:
            return (start + end).decode(errors="replace")
        # Cut at white space where there is some, because half a secret would no longer be recognised and masked.
        start = start[: max(start.rfind(b"\n"), start.rfind(b" "), len(start) - 512, 0)]
        end = end[min((found for gap in b"\n " if (found := end.find(gap, 0, 512) + 1)), default=0) :]
        gap = f"\n[{self.total - len(start) - len(end):,} bytes left out]\n"
        return (start.decode(errors="replace") + gap).lstrip("\n") + end.decode(errors="replace")


class Lines:
    """Passes a stream to `on_line`, line by line. A line of more than `limit` bytes is dropped, to limit memory."""

    def __init__(self, on_line: Callable[[bytes], None], limit: int = 2_000_000) -> None:
        self._on_line, self._limit = on_line, limit
        self._line = bytearray()
        self._too_long = False

    def write(self, chunk: bytes) -> None:
        *ended, rest = chunk.split(b"\n")
        for part in ended:
            self._add(part)
            self.flush()
        self._add(rest)

    def flush(self) -> None:
        if self._line:
            self._on_line(bytes(self._line))
        self._line.clear()
        self._too_long = False

    def _add(self, part: bytes) -> None:
        self._too_long = self._too_long or len(self._line) + len(part) > self._limit
        if self._too_long:
            self._line.clear()
        else:
            self._line += part
