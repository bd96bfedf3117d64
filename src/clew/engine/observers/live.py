"""What each run is doing now: a small snapshot that the run keeps up to date, for the board to read.

A run locks its snapshot's folder for as long as it lives, so one that was killed is never taken for a live one.
"""

import contextlib
import json
import os
import shutil
import threading
import time
from collections.abc import Iterator
from dataclasses import asdict, dataclass, field
from pathlib import Path

from clew.base import units
from clew.base.errors import ClewError
from clew.base.events import Event, Listener
from clew.base.files import write_atomic
from clew.base.locks import is_locked, locked
from clew.repo.git import Repo

_FILE = "now.json"
_SECONDS_BETWEEN_WRITES = 0.25
_MAX_LINES = 40
_MAX_CHARACTERS = 300
_ABANDONED_AFTER_SECONDS = 60
_KILLED_RUNS_KEPT_SECONDS = 30 * 86_400
_QUIET_SECONDS = 10


@dataclass
class LiveIteration:
    """An iteration that is under way."""

    action: str
    text: str
    iteration: int
    attempt: int
    began: float
    doing: str = ""
    tokens: int = 0
    cost_usd: float | None = None
    heard: float = 0
    """When its agent last did something that shows."""

    @property
    def silence(self) -> str:
        return silence(time.time() - (self.heard or self.began))


def silence(seconds: float) -> str:
    """How long an agent has been quiet, once that is worth saying."""
    return f"quiet for {units.duration(seconds)}" if seconds >= _QUIET_SECONDS else ""


@dataclass
class LiveLine:
    """One recent event, as the board lists it."""

    time: float
    event: str
    text: str
    outcome: str = ""
    """`passed` or `failed` for a check or a review. For an iteration, its evidence if it has any, or its result."""


@dataclass
class Snapshot:
    """The present state of one run."""

    plan: str
    pid: int
    began: float
    folder: str = ""
    agent: str = ""
    tokens: int = 0
    cost_usd: float | None = None
    """With `tokens`, what this run's finished iterations have spent."""
    checking: str = ""
    waiting: str = ""
    until: float = 0
    work: list[LiveIteration] = field(default_factory=list)
    lines: list[LiveLine] = field(default_factory=list)
    """The latest events, oldest first."""
    branch: str = ""
    loop: str = ""
    """Its name, if the job is a loop."""

    def apply(self, event: Event) -> None:
        """Update the snapshot with an event."""
        data, text, action = event.data, event.text[:_MAX_CHARACTERS], event.data.get("action", "")
        outcome = ("passed" if data["passed"] else "failed") if "passed" in data else ""
        match event.event:
            case "started":
                self.folder, self.agent, text = data.get("folder", ""), data.get("agent", ""), ""
                self.branch = data.get("branch", "")
            case "iteration":
                self._end(action)
                self.work.append(LiveIteration(action, text, data["iteration"], data["attempt"], event.time))
                text = f"{action} {text}"
            case "activity":
                for work in (work for work in self.work if work.action == action):
                    work.doing, work.tokens, work.cost_usd = text, data["tokens"], data["cost_usd"]
                    work.heard = event.time
            case "checking":
                self.checking, text = text, ""
            case "check":
                # That a check fails before the work is the normal case, and would read as bad news.
                self.checking, text = "", "" if data.get("stage") == "before" else text
            case "waiting":
                self.waiting, self.until = text, data["until"]
            case "result":
                self._end(action)
                self.tokens, self.cost_usd = data.get("tokens", self.tokens), data.get("cost_usd", self.cost_usd)
                outcome, text = data.get("evidence") or data["result"], f"{action} {text}".strip()
        if text:
            self.lines = [*self.lines[1 - _MAX_LINES :], LiveLine(event.time, event.event, text, outcome)]

    def _end(self, action: str) -> None:
        self.work = [work for work in self.work if work.action != action]


class _Recorder:
    """A listener that updates a snapshot in memory.

    A thread writes it to disk, so that a slow disk never delays the run.
    """

    def __init__(self, folder: Path, snapshot: Snapshot) -> None:
        self._folder, self._snapshot = folder, snapshot
        self._lock = threading.Lock()
        self._changed, self._closed = threading.Event(), threading.Event()
        self._writer = threading.Thread(target=self._write, name="clew-live", daemon=True)
        self._writer.start()

    def __call__(self, event: Event) -> None:
        with self._lock, contextlib.suppress(KeyError, TypeError):
            self._snapshot.apply(event)
        self._changed.set()

    def close(self) -> None:
        self._closed.set()
        self._changed.set()
        self._writer.join(timeout=2)

    def _write(self) -> None:
        while self._changed.wait() and not self._closed.is_set():
            self._changed.clear()
            with self._lock:
                state = asdict(self._snapshot)
            with contextlib.suppress(ClewError, OSError):
                write_atomic(self._folder / _FILE, json.dumps(state).encode())
            if self._closed.wait(_SECONDS_BETWEEN_WRITES):
                return


@contextlib.contextmanager
def recorder(repo: Repo, plan: str, loop: str = "") -> Iterator[Listener]:
    """Yield a listener that keeps this run's snapshot on disk. If that fails, the run goes on without one."""
    folder = repo.store.live / f"{os.getpid()}-{os.urandom(4).hex()}"
    listener: Listener = lambda event: None  # noqa: E731
    with contextlib.ExitStack() as stack:
        with contextlib.suppress(OSError, RuntimeError):
            folder.mkdir(parents=True)
            stack.enter_context(locked(folder))
            stack.callback(shutil.rmtree, folder, ignore_errors=True)
            snapshot = Snapshot(plan, os.getpid(), time.time(), loop=loop)
            listener = stack.enter_context(contextlib.closing(_Recorder(folder, snapshot)))
            _remove_abandoned(repo, plan)
        yield listener


def runs(repo: Repo) -> dict[str, Snapshot]:
    """The runs that are going on in any work tree of this repository, by plan."""
    found = [snapshot for folder, snapshot in _snapshots(repo) if _is_alive(folder)]
    return {snapshot.plan: snapshot for snapshot in sorted(found, key=lambda snapshot: -snapshot.began)}


def killed(repo: Repo) -> list[Snapshot]:
    """The runs that died without ending, and whose job has not been run again in the same folder."""
    return [snapshot for folder, snapshot in _snapshots(repo) if _is_alive(folder) is False]


def _is_alive(folder: Path) -> bool | None:
    """None if the run has just ended, and has removed its folder."""
    with contextlib.suppress(OSError):
        return is_locked(folder) or (False if (folder / _FILE).exists() else None)
    return None


def _snapshots(repo: Repo) -> Iterator[tuple[Path, Snapshot]]:
    for path in repo.store.live.glob(f"*/{_FILE}"):
        with contextlib.suppress(OSError, ValueError, TypeError, KeyError):
            data = json.loads(path.read_bytes())
            work, lines = [LiveIteration(**one) for one in data["work"]], [LiveLine(**one) for one in data["lines"]]
            yield path.parent, Snapshot(**data | {"work": work, "lines": lines})


def _remove_abandoned(repo: Repo, plan: str) -> None:
    """Forget the killed runs that this one takes over from. A new, empty folder's run may be about to lock it."""
    known = dict(_snapshots(repo))
    for folder in repo.store.live.iterdir():
        kept_for = _ABANDONED_AFTER_SECONDS
        if snapshot := known.get(folder):
            is_taken_over = snapshot.plan == plan and snapshot.folder in ("", str(repo.root))
            kept_for = 0 if is_taken_over else _KILLED_RUNS_KEPT_SECONDS
        if time.time() - folder.stat().st_mtime >= kept_for and not is_locked(folder):
            shutil.rmtree(folder, ignore_errors=True)
