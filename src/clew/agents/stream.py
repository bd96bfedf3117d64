"""Reading an agent's output as it comes, in bounded memory."""

import contextlib
import json
from abc import ABC, abstractmethod
from collections import deque
from collections.abc import Callable, Sequence
from typing import Any

from clew.agents import outages
from clew.agents.model import Ending, Outage, Quota
from clew.process import Excerpt, Lines
from clew.usage import Usage

MAX_TEXT = 200_000
_MAX_RETRIES = 15
"""More than any CLI makes when it means to give up."""
_SUBJECTS = ("command", "pattern", "file_path", "filePath", "path", "dir_path", "url", "query", "description")

Event = dict[str, Any]


class Stream(ABC):
    """What is known about one call so far."""

    def __init__(self) -> None:
        self.transcript = Excerpt(200_000, 800_000)
        self.errors = Excerpt(2_000, 4_000)
        self.usage = Usage()
        self.quota: Quota | None = None
        self.peak_context: int | None = None
        self.session_id: str | None = None
        self.owes_totals = False
        """An interrupt would make the CLI print a cost that is lost if it is simply ended."""
        self.closed = False
        """The CLI has printed its closing event."""
        self.ending: Ending | None = None
        self.detail = ""
        self.outage: Outage | None = None
        """With `ending` and `detail`, the last failure that the CLI has not recovered from."""
        self.hopeless = False
        """Waiting for the CLI to give up by itself would only waste time."""
        self.overage: Outage | None = None
        """Set once the CLI says that it spends paid overage."""

    @abstractmethod
    def stdout(self, chunk: bytes) -> None: ...

    def stderr(self, chunk: bytes) -> None:
        self.transcript.write(chunk)
        self.errors.write(chunk)

    def poll(self) -> None:  # noqa: B027
        """Look at whatever the CLI tells outside its output. Called a few times a second."""

    @abstractmethod
    def news(self) -> list[str]:
        """What the agent has done since this was last asked."""

    @abstractmethod
    def text(self) -> str:
        """The final message."""

    @abstractmethod
    def finish(self, code: int | None) -> None:
        """Settle `ending`, `detail` and `outage`. `code` is None when clew ended the process."""

    def complaint(self, code: int) -> str:
        how = f"was ended by signal {-code}" if code < 0 else f"exited with code {code}"
        said = self.errors.text().strip()
        return f"it {how}: {said}" if said else f"it {how}"


class EventStream(Stream):
    """Output with one JSON event on each line. A subclass turns each event into calls of the methods below."""

    LOG_MARKS: tuple[bytes, ...] = ()
    """What marks the lines of standard error that are for `logged`, not for people."""

    def __init__(self) -> None:
        super().__init__()
        self.message = ""
        self.worked = False
        """The model has answered at least once."""
        self._events = self.retries = 0
        self._lines = Lines(self._line)
        self._error_lines = Lines(self._error_line, 100_000)
        self._other = Excerpt(0, MAX_TEXT)
        self._news: deque[str] = deque(maxlen=20)

    @abstractmethod
    def event(self, kind: str, event: Event) -> None: ...

    def logged(self, line: str) -> None:
        """A line of the CLI's log, for what its events leave out."""

    def said(self, text: str) -> None:
        self.progressed()
        if text.strip():
            self.message = text
            self.record(f"\n{text.strip()}\n")
            self._news.append(text.strip()[:4000].partition("\n")[0])

    def used(self, tool: str, arguments: object) -> None:
        self.progressed()
        subject = next(filter(None, (words(arguments, key) for key in _SUBJECTS)), "")
        self.note(f"$ {subject}" if words(arguments, "command") else f"{tool} {subject}".strip())

    def got(self, output: str) -> None:
        """A tool's output. Its two ends are enough to follow the story."""
        if output.strip():
            excerpt = Excerpt(2_000, 2_000)
            excerpt.write(output.rstrip().encode(errors="replace"))
            self.record("    " + excerpt.text().replace("\n", "\n    "))

    def note(self, text: str) -> None:
        self.record(text)
        self._news.append(text[:4000])

    def record(self, text: str) -> None:
        self.transcript.write(f"{text}\n".encode(errors="replace"))

    def context(self, tokens: int) -> None:
        self.peak_context = max(self.peak_context or 0, tokens) or None

    def progressed(self) -> None:
        """The model has answered, so whatever failed before is over."""
        self.worked, self.closed, self.retries = True, False, 0
        self.ending, self.detail, self.outage, self.hopeless = None, "", None, False

    def retrying(self, message: str, status: int | None = None) -> None:
        if self.closed:
            return  # Standard error can be read later than the event that followed it.
        again = self.outage is not None and self.outage.kind == "login"
        self.note(f"[retrying] {message}")
        self.outage = outages.classify(message, status)
        self.retries += 1
        # One refusal can be a token that the CLI then refreshes.
        refused = again and self.outage is not None and self.outage.kind == "login"
        if refused or self.retries > _MAX_RETRIES:
            self.outage = self.outage or Outage("network", message)
            self.hopeless = True

    def failed(self, message: str, status: int | None = None) -> None:
        self.record(f"[error] {message}")
        self.judge(message, status)

    def judge(self, message: str, status: int | None) -> None:
        self.ending, self.detail, self.outage = "crashed", message, None
        if status != 429 and outages.overflowed(message):
            self.ending = "overflow"
            return
        self.outage = outages.classify(message, status)
        if not self.outage and not self.worked:
            self.outage = Outage("setup", message)

    def succeeded(self) -> None:
        self.progressed()
        self.closed, self.ending = True, "finished"

    def stdout(self, chunk: bytes) -> None:
        _sift(chunk, [b'"type"'], self._lines, self._stray)

    def stderr(self, chunk: bytes) -> None:
        _sift(chunk, self.LOG_MARKS, self._error_lines, super().stderr)

    def news(self) -> list[str]:
        news = list(self._news)
        self._news.clear()
        return news

    def text(self) -> str:
        return self.message if self._events else self._other.text()

    def finish(self, code: int | None) -> None:
        self._lines.flush()
        self._error_lines.flush()
        if code is None or self.ending:
            return
        if code == 0 and not self._events:
            self.ending = "finished"
            return
        self.ending = "crashed"
        self.detail = self.complaint(code) if code else "it exited before its closing event"
        if not self._events and 0 < code < 128 and (said := self.errors.text().strip()):
            # It never began, and says why.
            refused = outages.classify(said) or Outage("missing" if code >= 126 else "setup", said)
            self.outage = refused

    def _line(self, line: bytes) -> None:
        event = None
        if line.lstrip().startswith(b"{"):
            with contextlib.suppress(ValueError, RecursionError):
                event = json.loads(line.decode(errors="replace"))
        if event and (kind := words(event, "type")):
            self._events += 1
            self.event(kind, event)
        else:
            self._stray(line + b"\n")

    def _error_line(self, line: bytes) -> None:
        if any(mark in line for mark in self.LOG_MARKS):
            self.logged(line.decode(errors="replace"))
        else:
            super().stderr(line + b"\n")

    def _stray(self, lines: bytes) -> None:
        self.transcript.write(lines)
        self._other.write(lines)


def _sift(chunk: bytes, marks: Sequence[bytes], lines: Lines, others: Callable[[bytes], None]) -> None:
    """Pass whole lines to `others` at once if none has a mark: a flood would be slow to take line by line."""
    first, last = chunk.find(b"\n") + 1, chunk.rfind(b"\n") + 1
    if first < last and all(chunk.find(mark, first, last) < 0 for mark in marks):
        lines.write(chunk[:first])
        others(chunk[first:last])
        chunk = chunk[last:]
    lines.write(chunk)


# A CLI's next version may change the shape of any event, so values are read through these, which never raise.


def dig(value: object, *path: str) -> object:
    for key in path:
        value = value.get(key) if isinstance(value, dict) else None
    return value


def words(value: object, *path: str) -> str:
    return found if isinstance(found := dig(value, *path), str) else ""


def amount(value: object, *path: str) -> float | None:
    found = dig(value, *path)
    return float(found) if isinstance(found, int | float) and 0 <= found < 1e15 else None


def number(value: object, *path: str) -> int:
    return int(amount(value, *path) or 0)


def items(value: object, *path: str) -> list[object]:
    """The members of a list, or the values of a table."""
    found = dig(value, *path)
    return list(found.values()) if isinstance(found, dict) else found if isinstance(found, list) else []
