"""A repository, and the one way to run git in it."""

import os
import shutil
import signal
import subprocess
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import Self

from clew.base.errors import ClewError
from clew.base.process import environment
from clew.repo.git.waiting import WaitLimit
from clew.repo.store import Store

# Settings under which git would run a program or trust a cache when clew only asks what is on disk.
_PLAIN = ("core.fsmonitor=false", "core.untrackedCache=false", "core.splitIndex=false", "core.ignoreStat=false")
_OPTIONS = [
    part
    for setting in (*_PLAIN, "core.quotePath=false", "log.showSignature=false", "gc.autoDetach=false")
    for part in ("-c", setting)
]
# These can take minutes, or start a key agent or a shared connection that stays. None touches what a run changes.
_LINGERING = {"commit-tree", "fetch", "gc", "ls-remote", "push", "repack"}


class Repo:
    """One work tree of a repository. Paths are relative to `root`, with forward slashes."""

    def __init__(self, root: Path, git_dir: Path, common_dir: Path, env: Mapping[str, str] | None = None) -> None:
        self.root = root
        self.git_dir = git_dir
        self.common_dir = common_dir
        self.store = Store(root, git_dir, common_dir)
        self.lock: int | None = None
        """The run's lock. Git inherits it, so that no new run starts while a killed run's git is still writing."""
        self.patience = WaitLimit()
        self._env = environment() | {"LC_ALL": "C", "GIT_LITERAL_PATHSPECS": "1", "GIT_TERMINAL_PROMPT": "0"}
        self._env |= env or {}
        self._git = shutil.which("git", path=self._env.get("PATH")) or "git"  # Found once, for hundreds of calls.

    @classmethod
    def find(cls, start: Path) -> Self | None:
        """The repository that holds this folder, if there is one."""
        asked = ("rev-parse", "--path-format=absolute", "--show-toplevel", "--git-dir", "--git-common-dir")
        done = cls(start, start, start).attempt(*asked)
        if done.returncode and b"not a git repository" in done.stderr:
            return None
        if done.returncode:
            raise ClewError(f"git cannot work in {start}: {done.stderr.decode(errors='replace').strip()}")
        root, git_dir, common_dir = map(Path, os.fsdecode(done.stdout).rstrip("\n").split("\n")[-3:])
        return cls(root, git_dir, common_dir)

    @classmethod
    def open(cls, start: Path) -> Self:
        if repo := cls.find(start):
            return repo
        raise ClewError(f"{start} is not in a git repository, and clew keeps its progress in git.", "Run: git init")

    def attempt(
        self,
        *args: str,
        stdin: bytes = b"",
        env: Mapping[str, str] | None = None,
        give_up: Callable[[], bool] | None = None,
    ) -> subprocess.CompletedProcess[bytes]:
        """Run git, in a session of its own so that Ctrl-C cannot stop it half-way through a write.

        Once `give_up` says so, it is killed with all that it has started, and its return code is negative.
        """
        try:
            process = subprocess.Popen(
                ["git", *_OPTIONS, *args],
                executable=self._git,
                cwd=self.root,
                env=self._env | dict(env or {}),
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=subprocess.PIPE,
                start_new_session=True,
                pass_fds=[] if self.lock is None or args[0] in _LINGERING else [self.lock],
            )
        except FileNotFoundError as error:
            if error.filename == self._git:
                raise ClewError("git is not installed, or not on PATH.", "Install git 2.32 or later.") from None
            raise ClewError(f"There is no folder {self.root}.") from None
        with process:
            unsent: bytes | None = stdin
            while not (give_up and give_up()):
                try:
                    output, errors = process.communicate(unsent, timeout=0.2 if give_up else None)
                    return subprocess.CompletedProcess(process.args, process.returncode, output, errors)
                except subprocess.TimeoutExpired:
                    unsent = None  # `communicate` remembers what it has left to send.
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)
        return subprocess.CompletedProcess(process.args, -signal.SIGKILL, b"", b"it did not finish in time")

    def raw(self, *args: str, stdin: bytes = b"", env: Mapping[str, str] | None = None) -> bytes:
        done = self.attempt(*args, stdin=stdin, env=env)
        if done.returncode:
            raise ClewError(f"git {args[0]} failed: {complaint(done)}")
        return done.stdout

    def git(self, *args: str, stdin: bytes = b"", env: Mapping[str, str] | None = None) -> str:
        return os.fsdecode(self.raw(*args, stdin=stdin, env=env)).rstrip("\n")

    def names(self, *args: str, env: Mapping[str, str] | None = None) -> list[str]:
        """The items of a command whose arguments include `-z`."""
        return [name for name in os.fsdecode(self.raw(*args, env=env)).split("\0") if name]

    def records(self, *args: str) -> Iterator[str]:
        """The same, as git prints them, for output too long to hold or to wait for."""
        command = ["git", *_OPTIONS, *args]
        quiet = subprocess.DEVNULL
        with subprocess.Popen(command, cwd=self.root, env=self._env, stdout=subprocess.PIPE, stderr=quiet) as process:
            assert process.stdout
            rest = b""
            try:
                while chunk := os.read(process.stdout.fileno(), 65_536):
                    *whole, rest = (rest + chunk).split(b"\0")
                    yield from (record.decode(errors="replace") for record in whole)
                if rest:
                    yield rest.decode(errors="replace")
            finally:
                process.kill()  # A reader that has seen enough should not wait for the rest of a long history.

    def resolve(self, name: str) -> str | None:
        done = self.attempt("rev-parse", "--quiet", "--verify", "--end-of-options", name)
        return None if done.returncode else done.stdout.decode().strip()

    def is_ancestor(self, commit: str, later: str) -> bool:
        """Whether `later` is this commit, or has it in its history."""
        return not self.attempt("merge-base", "--is-ancestor", commit, later).returncode

    def branch(self) -> str | None:
        """The full name of the branch that is checked out, or None when HEAD is detached."""
        return os.fsdecode(self.attempt("symbolic-ref", "--quiet", "HEAD").stdout).strip() or None

    def read(self, revision: str, path: str) -> bytes | None:
        """A file as a checkout of that revision would write it."""
        done = self.attempt("cat-file", "--filters", f"{revision}:{path}")
        return None if done.returncode else done.stdout

    def files(self) -> list[str]:
        """The tracked files."""
        return self.names("ls-files", "-z")

    def ignored_files(self, *, whole_folders: bool = False) -> list[str]:
        """With `whole_folders`, an ignored folder stands for its files, and ends in a slash."""
        folders = ["--directory"] if whole_folders else []
        return self.names("ls-files", "-z", "--others", "--ignored", "--exclude-standard", *folders)

    def ignores(self, path: str) -> bool:
        """Whether the ignore rules match a path that git does not track."""
        asked = ("check-ignore", "-z", "--stdin")
        return not self.attempt(*asked, stdin=listed([f"./{path}"]), env={"GIT_LITERAL_PATHSPECS": "0"}).returncode

    def committer(self) -> str | None:
        """The email address that commits would carry. None if git does not know who is committing."""
        done = self.attempt("var", "GIT_COMMITTER_IDENT")
        return None if done.returncode else os.fsdecode(done.stdout).partition("<")[2].partition(">")[0]

    def relative(self, path: Path) -> str:
        try:
            return path.resolve().relative_to(self.root.resolve()).as_posix()
        except ValueError:
            raise ClewError(f"{path} is outside the repository at {self.root}.") from None

    @cached_property
    def settings(self) -> dict[str, str]:
        """Git's configuration as it was when first asked for, by lower-case name."""
        pairs = (entry.partition("\n") for entry in self.names("config", "--list", "-z"))
        return {name.lower(): value if has_value else "true" for name, has_value, value in pairs}

    def forget_settings(self) -> None:
        self.__dict__.pop("settings", None)

    def is_on(self, setting: str) -> bool:
        return self.settings.get(setting, "").lower() in ("true", "yes", "on", "1")


def complaint(done: subprocess.CompletedProcess[bytes]) -> str:
    """Why a git command failed."""
    return done.stderr.decode(errors="replace").strip() or f"exit {done.returncode}"


def listed(paths: Iterable[str]) -> bytes:
    """Paths as `-z --stdin` takes them."""
    return b"".join(os.fsencode(path) + b"\0" for path in paths)


def unlisted(output: bytes) -> list[str]:
    """The fields that `-z` prints, empty ones included."""
    return os.fsdecode(output).split("\0")[:-1]
