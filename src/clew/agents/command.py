"""Any shell command as the agent: the prompt is its standard input, and the report ends its standard output."""

import os
import re
import shlex
from pathlib import Path
from typing import ClassVar

from clew.agents.cli_agent import CliAgent, Launch
from clew.agents.model import MAX_TEXT, Outage, Probe, Request
from clew.agents.report import sanitize
from clew.agents.stream import Stream
from clew.base.process import Excerpt, Guardian, shell
from clew.base.text import one_line

_CANNOT_RUN = re.compile(
    r"([^\s:][^:\n]*): (?:command not found|not found|No such file|Permission denied|Is a directory|cannot execute)"
)
_PROGRAM_AND_SCRIPT = re.compile(r"\s*(?:\w+=\S* +)*(?P<program>[\w./-]+)(?!\S)(?: +(?P<script>[\w./-]+)(?!\S))?")
_RECENT_BYTES = 8000


class CommandAgent(CliAgent):
    name = "command"
    reports_tokens = False
    reports_tool_calls = False
    effort_control = "the variable CLEW_EFFORT"
    enforces: ClassVar[dict[str, str]] = {
        "read": "Not enforced: a plain command can write, though a read-only role gets only a copy.",
        "workspace": "Not enforced: a plain command can do whatever you can.",
        "tools": "Not applied: put the program's own flags in the command.",
    }

    def __init__(self, command: str, name: str | None = None) -> None:
        """It has a `name` if the settings define it."""
        self.command = command
        self.name = name or self.name
        self.label = name or one_line(re.sub(r"(?<!\S)/\S*/", "", sanitize(command)), 60)  # Folders fill the line.

    def launch(self, request: Request, scratch: Path) -> Launch:
        return launch_command(self.command, request)

    def stream(self, scratch: Path) -> Stream:
        return _CommandStream(self.command)

    def probe(self) -> Probe:
        """Running the command could cost money, so this only asks the shell for its first word."""
        if not (start := _PROGRAM_AND_SCRIPT.match(self.command)) or "PATH=" in start[0]:
            return Probe()
        with Guardian() as guardian:
            asking = shell(f"command -v {shlex.quote(start['program'])}")
            ended = guardian.run(asking, cwd=Path.cwd(), timeout=20, stdout=lambda _: None)
        return Probe(broken=True, fault=f"`{start['program']}` was not found.") if ended.code else Probe()


def launch_command(command: str, request: Request) -> Launch:
    """How to start a shell command of the user's."""
    chosen = {"CLEW_MODEL": request.model or "", "CLEW_EFFORT": request.effort or ""}
    return Launch(shell(_with_original_program(command, request)), chosen)


def _with_original_program(command: str, request: Request) -> str:
    """A copy has no ignored files and no neighbours, so `.venv/bin/agent` or `bash ../agent.sh` needs its full path."""
    if not (original := request.copy_of) or not (start := _PROGRAM_AND_SCRIPT.match(command)):
        return command
    for group in ("script", "program"):  # From the right, so that the earlier position still holds.
        word = start[group]
        is_path = word and (group == "script" or "/" in word)
        if is_path and not os.path.exists(request.cwd / word) and os.path.isfile(original / word):
            command = command[: start.start(group)] + shlex.quote(str(original / word)) + command[start.end(group) :]
    return command


class _CommandStream(Stream):
    def __init__(self, command: str) -> None:
        super().__init__()
        self._command = command
        self._output = Excerpt(0, MAX_TEXT)
        self._recent = b""
        self._shown = ""

    def stdout(self, chunk: bytes) -> None:
        self._output.write(chunk)
        self.transcript.write(chunk)
        self._recent = (self._recent + chunk[-_RECENT_BYTES:])[-_RECENT_BYTES:]

    def stderr(self, chunk: bytes) -> None:
        super().stderr(chunk)
        self._recent = (self._recent + chunk[-_RECENT_BYTES:])[-_RECENT_BYTES:]

    def take_activity(self) -> list[str]:
        # Only a whole line can be masked: a part of one may hold a part of a secret.
        lines = sanitize(self._recent.decode(errors="replace")).split("\n")[:-1]
        if len(self._recent) == _RECENT_BYTES:
            lines = lines[1:]
        latest = next((line for line in reversed(lines) if line.strip()), self._shown)
        changed, self._shown = latest != self._shown, latest
        return [latest] if changed else []

    def text(self) -> str:
        return self._output.text()

    def finish(self, code: int | None) -> None:
        if code is None:
            return
        self.ending, self.detail = ("crashed", self.describe_exit(code)) if code else ("finished", "")
        if code in (126, 127) and not self._output.total:
            # A script also exits 127 when its last line is a typo. That is failed work, not a missing agent.
            for line in self.errors.text().splitlines():
                if (match := _CANNOT_RUN.search(line)) and self._is_in_command(match[1]):
                    self.outage = Outage("missing", line[match.start() :])

    def _is_in_command(self, program: str) -> bool:
        name = re.escape(program.strip("'‘’").rstrip("/").rpartition("/")[2])
        return bool(re.search(rf"(?<![\w.-]){name}(?![\w.-])", self._command))
