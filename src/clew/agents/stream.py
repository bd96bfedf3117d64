"""Reading an agent's output as it comes, in bounded memory."""

import contextlib
import json
import time
from abc import ABC, abstractmethod
from collections import deque
from collections.abc import Callable, Sequence
from typing import Any

from clew.agents import outages
from clew.agents.model import MAX_TEXT, Ending, Outage, Quota
from clew.agents.report import parse_report
from clew.base.process import Excerpt, Lines
from clew.base.usage import Usage

_MAX_RETRIES = 15
"""More than any CLI makes when it means to give up."""
_SIGN_OF_LIFE_SECONDS = 8
"""Less than the silence that the live view remarks on."""
_MAIN_ARGUMENTS = ("command", "pattern", "file_path", "filePath", "path", "dir_path", "url", "query", "description")

JsonEvent = dict[str, Any]


class Stream(ABC):
    """Takes a CLI's output as it arrives, and holds what that has shown about the call so far."""

    def __init__(self) -> None:
        self.transcript = Excerpt(200_000, 800_000)
        self.errors = Excerpt(2_000, 4_000)
        self.usage = Usage()
        self.quota: Quota | None = None
        self.peak_context: int | None = None
        self.session_id: str | None = None
        self.cost_pending = False
        """The CLI may have a cost that it will print if it is interrupted, but not if it is killed."""
        self.running_tools: set[str] = set()
        """The ids of the tool calls that have begun and not ended."""
        self.hides_running_tools = False
        """It tells of a tool call only once that has ended."""
        self.warnings: list[str] = []
        self.closed = False
        """The CLI has printed its closing event."""
        # These three describe the last failure that the CLI has not recovered from, or its success.
        self.ending: Ending | None = None
        self.detail = ""
        self.outage: Outage | None = None
        self.outage_if_cut_off: Outage | None = None
        """Set until the CLI has been given the action, if that shows. A timeout is then no fault of the action."""
        self.should_give_up = False
        """Waiting for the CLI to give up by itself would only waste time."""
        self.overage: Outage | None = None
        """Set once the CLI says that it spends paid overage."""
        self.denied: deque[str] = deque(maxlen=20)
        """The tool calls that the CLI would not allow."""
        self.reports: deque[str] = deque(maxlen=5)
        """The messages that ended in a report. A person's Stop hook can force more turns after one."""

    @abstractmethod
    def stdout(self, chunk: bytes) -> None: ...

    def stderr(self, chunk: bytes) -> None:
        self.transcript.write(chunk)
        self.errors.write(chunk)

    def poll(self) -> None:  # noqa: B027
        """Read whatever the CLI records outside its output. Called a few times a second."""

    @abstractmethod
    def take_activity(self) -> list[str]:
        """What the agent has done since this was last asked."""

    @abstractmethod
    def text(self) -> str:
        """The final message."""

    @abstractmethod
    def finish(self, code: int | None) -> None:
        """Set the final `ending`, `detail` and `outage`. `code` is None when clew ended the process."""

    def describe_exit(self, code: int) -> str:
        how = f"was ended by signal {-code}" if code < 0 else f"exited with code {code}"
        errors = self.errors.text().strip()
        return f"it {how}: {errors}" if errors else f"it {how}"


class EventStream(Stream):
    """Output with one JSON event on each line. A subclass turns each event into calls of the methods below."""

    LOG_MARKS: tuple[bytes, ...] = ()
    """What marks the lines of standard error that are for `on_log_line`, not for people."""

    def __init__(self) -> None:
        super().__init__()
        self.message = ""
        self.has_answered = False
        """The model has answered at least once."""
        self.retries = 0
        self._event_count = 0
        self._lines = Lines(self._on_output_line)
        self._error_lines = Lines(self._on_error_line, 100_000)
        self._plain_output = Excerpt(0, MAX_TEXT)
        self._activity: deque[str] = deque(maxlen=20)
        self._last_shown = time.monotonic()

    @abstractmethod
    def on_event(self, kind: str, event: JsonEvent) -> None:
        """Handle one event. `kind` is its `type`."""

    def on_log_line(self, line: str) -> None:
        """A line of the CLI's log, for what its events leave out."""

    def on_message(self, text: str) -> None:
        self.on_progress()
        if text.strip():
            self.message = text
            if parse_report(text).has_answer:
                self.reports.append(text)
            self.add_to_transcript(f"\n{text.strip()}\n")
            self._activity.append(text.strip()[:4000].partition("\n")[0])

    def on_tool_call(self, tool: str, arguments: object) -> None:
        self.on_progress()
        self.add_activity(_describe_tool_call(tool, arguments))

    def on_denial(self, tool: str, arguments: object) -> None:
        self.denied.append(_describe_tool_call(tool, arguments))

    def on_tool_output(self, output: str) -> None:
        """Keep only the start and end of a tool's output, which is enough for a transcript."""
        if output.strip():
            excerpt = Excerpt(2_000, 2_000)
            excerpt.write(output.rstrip().encode(errors="replace"))
            self.add_to_transcript("    " + excerpt.text().replace("\n", "\n    "))

    def add_activity(self, text: str) -> None:
        self.add_to_transcript(text)
        self._activity.append(text[:4000])

    def on_sign_of_life(self, text: str) -> None:
        """Show now and then that the model is in the middle of a long answer, so that it does not seem to be quiet."""
        if not self._activity and time.monotonic() - self._last_shown > _SIGN_OF_LIFE_SECONDS:
            self._activity.append(text)

    def add_to_transcript(self, text: str) -> None:
        self.transcript.write(f"{text}\n".encode(errors="replace"))

    def on_token_total(self, total: Usage) -> None:
        """A CLI may count its tokens in several ways, which arrive in any order. The most complete count is taken."""
        if total.tokens > self.usage.tokens:
            self.usage = total._replace(cost_usd=self.usage.cost_usd)

    def on_request_size(self, tokens: int) -> None:
        self.peak_context = max(self.peak_context or 0, tokens) or None

    def on_progress(self) -> None:
        """The model has answered, so whatever failed before is over."""
        self.has_answered, self.closed, self.retries = True, False, 0
        self.ending, self.detail, self.outage, self.should_give_up = None, "", None, False

    def on_retry(self, message: str, status: int | None = None) -> None:
        if self.closed:
            return  # Standard error can be read later than the event that followed it.
        refused_before = self.outage is not None and self.outage.kind == "login"
        self.add_activity(f"[retrying] {message}")
        self.outage = outages.classify(message, status)
        self.retries += 1
        # One refusal can be a token that the CLI then refreshes.
        refused = refused_before and self.outage is not None and self.outage.kind == "login"
        if refused or self.retries > _MAX_RETRIES:
            self.outage = self.outage or Outage("network", message)
            self.should_give_up = True

    def on_failure(self, message: str, status: int | None = None) -> None:
        self.add_to_transcript(f"[error] {message}")
        self.classify_failure(message, status)

    def classify_failure(self, message: str, status: int | None) -> None:
        self.ending, self.detail, self.outage = "crashed", message, None
        if status != 429 and outages.is_context_overflow(message):
            self.ending = "overflow"
            return
        classify = outages.classify if self.has_answered else outages.classify_at_start
        self.outage = classify(message, status)

    def on_success(self) -> None:
        self.on_progress()
        self.closed, self.ending = True, "finished"

    def stdout(self, chunk: bytes) -> None:
        _route_lines(chunk, [b'"type"'], self._lines, self._on_plain_output)

    def stderr(self, chunk: bytes) -> None:
        _route_lines(chunk, self.LOG_MARKS, self._error_lines, super().stderr)

    def take_activity(self) -> list[str]:
        activity = list(self._activity)
        self._activity.clear()
        self._last_shown = time.monotonic() if activity else self._last_shown
        return activity

    def text(self) -> str:
        return self.message if self._event_count else self._plain_output.text()

    def finish(self, code: int | None) -> None:
        self._lines.flush()
        self._error_lines.flush()
        if code is None or self.ending:
            return
        if code == 0 and not self._event_count:
            self.ending = "finished"
            return
        self.ending = "crashed"
        self.detail = self.describe_exit(code) if code else "it exited before its closing event"
        if not self._event_count and not self.errors.total and self._plain_output.total:
            self.detail += f": {self._plain_output.text().strip()}"
        if not self._event_count and 0 < code < 128 and (errors := self.errors.text().strip()):
            # It never began, and says why.
            missing = code >= 126 and not outages.classify(errors)
            self.outage = Outage("missing", errors) if missing else outages.classify_at_start(errors)

    def _on_output_line(self, line: bytes) -> None:
        event = None
        if line.lstrip().startswith(b"{"):
            with contextlib.suppress(ValueError, RecursionError):
                event = json.loads(line.decode(errors="replace"))
        if event and (kind := text_at(event, "type")):
            self._event_count += 1
            self.on_event(kind, event)
        else:
            self._on_plain_output(line + b"\n")

    def _on_error_line(self, line: bytes) -> None:
        if any(mark in line for mark in self.LOG_MARKS):
            self.on_log_line(line.decode(errors="replace"))
        else:
            super().stderr(line + b"\n")

    def _on_plain_output(self, lines: bytes) -> None:
        self.transcript.write(lines)
        self._plain_output.write(lines)


def _describe_tool_call(tool: str, arguments: object) -> str:
    subject = next(filter(None, (text_at(arguments, key) for key in _MAIN_ARGUMENTS)), "")
    return f"$ {subject}" if text_at(arguments, "command") else f"{tool} {subject}".strip()


def _route_lines(chunk: bytes, marks: Sequence[bytes], lines: Lines, others: Callable[[bytes], None]) -> None:
    """Feed a chunk to `lines`. If none of its whole lines has a mark, they go to `others` at once, which is faster."""
    first, last = chunk.find(b"\n") + 1, chunk.rfind(b"\n") + 1
    if first < last and all(chunk.find(mark, first, last) < 0 for mark in marks):
        lines.write(chunk[:first])
        others(chunk[first:last])
        chunk = chunk[last:]
    lines.write(chunk)


# A CLI's next version may change the shape of any event, so values are read through these, which never raise.


def value_at(value: object, *path: str) -> object:
    for key in path:
        value = value.get(key) if isinstance(value, dict) else None
    return value


def text_at(value: object, *path: str) -> str:
    return found if isinstance(found := value_at(value, *path), str) else ""


def float_at(value: object, *path: str) -> float | None:
    found = value_at(value, *path)
    return float(found) if isinstance(found, int | float) and 0 <= found < 1e15 else None


def int_at(value: object, *path: str) -> int:
    return int(float_at(value, *path) or 0)


def items_at(value: object, *path: str) -> list[object]:
    """The members of a list, or the values of a table."""
    found = value_at(value, *path)
    return list(found.values()) if isinstance(found, dict) else found if isinstance(found, list) else []
