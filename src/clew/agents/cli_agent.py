"""The kind of back end that starts a new process for each call, sends it the prompt, and reads its output."""

import math
import os
import re
import shutil
import tempfile
from abc import abstractmethod
from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack, suppress
from pathlib import Path
from types import MappingProxyType
from typing import ClassVar, NamedTuple

from clew.agents.agent import Agent, OnActivity, ShouldStop, shorten_error
from clew.agents.model import Probe, Reply, Request
from clew.agents.report import merge_reports
from clew.agents.stream import Stream
from clew.agents.watch import Watch
from clew.base.process import Excerpt, Guardian

RunCli = Callable[[Sequence[str]], tuple[int, str]]
"""Runs the CLI with these arguments, and returns its exit code and output."""


class Launch(NamedTuple):
    """How to start a CLI for one call."""

    argv: Sequence[str]
    env: Mapping[str, str] = MappingProxyType({})
    stdin: str | None = None
    """Sent in place of the prompt, for a CLI that needs it escaped."""
    clean_up: Callable[[], object] = lambda: None
    """Undoes, after the call, what the CLI itself changes in the work tree."""


class CliAgent(Agent):
    program: ClassVar[str | None] = None
    """The program that must be on PATH. None if clew cannot know which that is."""
    command = ""
    """The user's shell command, in place of a program."""
    optional_flags: ClassVar[tuple[str, ...]] = ()
    """Flags that only make a call cheaper. An older version, or a company's managed settings, may refuse them."""
    _refused_flags: frozenset[str] = frozenset()

    @abstractmethod
    def launch(self, request: Request, scratch: Path) -> Launch:
        """The command line for a call. A back end that needs a folder makes `scratch`, which is removed afterwards."""

    @abstractmethod
    def stream(self, scratch: Path) -> Stream:
        """A reader for the output of one call."""

    @property
    def starts(self) -> str:
        return self.program or self.command

    def state_paths(self) -> list[Path]:
        """The folders and files that the CLI writes for itself, which a sandbox must leave writable."""
        return []

    def find_login(self, run: RunCli) -> Probe:
        """The part of a probe that says whether it is logged in, and who pays. It must call no model."""
        return Probe()

    def why_not_installed(self) -> str | None:
        return f"`{self.program}` is not on PATH" if self.program and not shutil.which(self.program) else None

    def probe(self) -> Probe:
        if not (program := self.program):
            return Probe()
        with Guardian() as guardian:

            def run(arguments: Sequence[str]) -> tuple[int, str]:
                output = Excerpt(20_000, 0)
                ended = guardian.run([program, *arguments], cwd=Path.cwd(), timeout=60, stdout=output.write)
                return ended.code, output.text()

            code, output = run(["--version"])
            version = re.search(r"\d+\.\d+\.\d+[\w.+-]*", output)
            if code or not version:
                return Probe(broken=True)
            return self.find_login(run)._replace(version=version[0].rstrip("."))

    def run(self, request: Request, guardian: Guardian, on_activity: OnActivity, should_stop: ShouldStop) -> Reply:
        """If the CLI refuses an optional flag, it is started again without it, now and in later calls."""
        for path in self.state_paths():
            if not path.suffix:
                with suppress(OSError):
                    path.mkdir(0o700, parents=True)  # Inside a sandbox, the CLI could not make it.
        while True:
            flags = set(self.optional_flags) - self._refused_flags
            reply = self._run_process(request, guardian, on_activity, should_stop)
            error = shorten_error(reply.outage.message) if reply.outage and not reply.usage.tokens else ""
            if not (refused := {flag for flag in flags if flag in error}):
                return reply
            self._refused_flags |= refused

    def _run_process(
        self, request: Request, guardian: Guardian, on_activity: OnActivity, should_stop: ShouldStop
    ) -> Reply:
        with ExitStack() as stack:
            scratch = _scratch_for(request.cwd)
            stack.callback(shutil.rmtree, scratch, ignore_errors=True)
            launch, stream = self.launch(request, scratch), self.stream(scratch)
            stack.callback(launch.clean_up)
            argv = [word for word in launch.argv if word not in self._refused_flags]
            watch = Watch(stream, request, argv, on_activity, should_stop)
            ended = guardian.run(
                argv,
                cwd=request.cwd,
                timeout=math.inf,  # The watch enforces the timeout, so that it can interrupt before it kills.
                stdout=watch.stdout,
                stderr=watch.stderr,
                stdin=(request.prompt if launch.stdin is None else launch.stdin).encode(errors="replace"),
                env={**launch.env, **request.env, **watch.marker, "CLEW_ROLE": request.role},
                writable=[*self.state_paths(), scratch],
                should_stop=watch.should_kill,
            )
            stream.poll()
        stream.finish(None if ended.stopped else ended.code)
        watch.send_activity()
        ending, detail, outage = watch.outcome()
        if ending != "finished":
            stream.transcript.write(f"\n[{outage.kind if outage else ending}] {shorten_error(detail)}\n".encode())
        text = stream.text()
        return Reply(
            text=text,
            report=merge_reports(stream.reports, text),
            usage=stream.usage,
            ending=ending,
            detail=detail,
            exit_code=ended.code,
            seconds=ended.seconds,
            transcript=stream.transcript.text(),
            outage=outage,
            quota=stream.quota,
            peak_context=stream.peak_context,
            session_id=stream.session_id,
            denied=tuple(stream.denied),
            warnings=tuple(stream.warnings),
        )


_SCRATCH_NAMES: dict[Path, str] = {}


def _scratch_for(cwd: Path) -> Path:
    """A path that is not in use. Calls in one folder get the same one, or a CLI that names it would miss the cache."""
    name = _SCRATCH_NAMES.get(cwd)
    if not name or os.path.lexists(Path(tempfile.gettempdir(), name)):
        name = _SCRATCH_NAMES[cwd] = f"clew-agent-{os.urandom(12).hex()}"
    return Path(tempfile.gettempdir(), name)


def command_timeouts(request: Request, *variables: str) -> dict[str, str]:
    """Variables, in milliseconds, that let a command run for as long as the call. The user's own values stand."""
    return {name: str(int(min(request.timeout * 1000, 2**31 - 1))) for name in variables if not os.environ.get(name)}


def folder_from(variable: str, default: str) -> Path:
    """The folder that an environment variable names, else `default` under the home folder."""
    return Path(os.environ.get(variable) or Path.home() / default)
