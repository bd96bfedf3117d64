"""Any shell command as the agent: the prompt is its standard input, and the report ends its standard output."""

import re
from pathlib import Path
from typing import ClassVar

from clew.agents.agent import Agent, Launch
from clew.agents.model import Outage, Request
from clew.agents.report import safe
from clew.agents.stream import MAX_TEXT, Stream
from clew.process import Excerpt, shell
from clew.text import one_line

_CANNOT_RUN = re.compile(
    r"([^\s:][^:\n]*): (?:command not found|not found|No such file|Permission denied|Is a directory|cannot execute)"
)


class Command(Agent):
    name = "command"
    reports_tokens = False
    enforces: ClassVar[dict[str, str]] = {
        "read": "Not enforced: a plain command can write, though clew discards a reviewer's edits.",
        "workspace": "Not enforced: a plain command can do whatever you can.",
        "tools": "Not applied: put the program's own flags in the command.",
    }

    def __init__(self, command: str) -> None:
        self.command = command
        self.label = one_line(re.sub(r"(?<!\S)/\S*/", "", safe(command)), 60)  # Folders would fill the line.

    def launch(self, request: Request, scratch: Path) -> Launch:
        return Launch(shell(self.command))

    def stream(self, scratch: Path) -> Stream:
        return _Output(self.command)


class _Output(Stream):
    def __init__(self, command: str) -> None:
        super().__init__()
        self._command = command
        self._output = Excerpt(0, MAX_TEXT)
        self._recent = b""
        self._shown = ""

    def stdout(self, chunk: bytes) -> None:
        self._output.write(chunk)
        self.transcript.write(chunk)
        self._recent = (self._recent + chunk[-8000:])[-8000:]

    def stderr(self, chunk: bytes) -> None:
        super().stderr(chunk)
        self._recent = (self._recent + chunk[-8000:])[-8000:]

    def news(self) -> list[str]:
        # Only a whole line can be masked: a part of one may hold a part of a secret.
        lines = safe(self._recent.decode(errors="replace")).split("\n")[len(self._recent) == 8000 : -1]
        latest = next((line for line in reversed(lines) if line.strip()), self._shown)
        changed, self._shown = latest != self._shown, latest
        return [latest] if changed else []

    def text(self) -> str:
        return self._output.text()

    def finish(self, code: int | None) -> None:
        if code is None:
            return
        self.ending, self.detail = ("crashed", self.complaint(code)) if code else ("finished", "")
        if code in (126, 127) and not self._output.total:
            # A script also exits 127 when its last line is a typo. That is failed work, not a missing agent.
            for line in self.errors.text().splitlines():
                if (match := _CANNOT_RUN.search(line)) and self._names(match[1]):
                    self.outage = Outage("missing", line[match.start() :])

    def _names(self, program: str) -> bool:
        name = re.escape(program.strip("'‘’").rstrip("/").rpartition("/")[2])
        return bool(re.search(rf"(?<![\w.-]){name}(?![\w.-])", self._command))
