"""A repository, and the one way to run git in it."""

import os
import subprocess
from collections.abc import Iterator, Mapping
from functools import cached_property
from pathlib import Path
from typing import Self

from clew.errors import ClewError
from clew.process import environment

# Settings under which git would run a program or trust a cache when clew only asks what is on disk.
_PLAIN = ("core.fsmonitor=false", "core.untrackedCache=false", "core.splitIndex=false", "core.ignoreStat=false")
_OPTIONS = [
    part
    for setting in (*_PLAIN, "core.quotePath=false", "log.showSignature=false", "gc.autoDetach=false")
    for part in ("-c", setting)
]
# These can take minutes, or start a key agent or a shared connection that stays. None touches what a run changes.
_LINGERING = {"commit-tree", "fetch", "gc", "ls-remote", "push"}


class Repo:
    """One work tree of a repository. Paths are relative to `root`, with forward slashes."""

    def __init__(self, root: Path, git_dir: Path, common_dir: Path) -> None:
        self.root = root
        self.git_dir = git_dir
        self.common_dir = common_dir
        self.lock: int | None = None
        """The run's lock. Git inherits it, so that no new run starts while a killed run's git is still writing."""
        self._env = environment() | {"LC_ALL": "C", "GIT_LITERAL_PATHSPECS": "1", "GIT_TERMINAL_PROMPT": "0"}

    @classmethod
    def find(cls, start: Path) -> Self | None:
        """The repository that holds this folder, if there is one."""
        asked = ("rev-parse", "--path-format=absolute", "--show-toplevel", "--git-dir", "--git-common-dir")
        done = cls(start, start, start).attempt(*asked)
        if done.returncode and b"not a git repository" in done.stderr:
            return None
        if done.returncode:
            raise ClewError(f"git cannot work in {start}: {done.stderr.decode(errors='replace').strip()}")
        return cls(*map(Path, os.fsdecode(done.stdout).rstrip("\n").split("\n")[-3:]))

    @classmethod
    def open(cls, start: Path) -> Self:
        if repo := cls.find(start):
            return repo
        raise ClewError(f"{start} is not in a git repository, and clew keeps its progress in git.", "Run: git init")

    @property
    def store(self) -> Path:
        """Where clew keeps what it can do without: locks, transcripts, the inbox, the search index."""
        return self.common_dir / "clew"

    def attempt(
        self, *args: str, stdin: bytes = b"", env: Mapping[str, str] | None = None
    ) -> subprocess.CompletedProcess[bytes]:
        """Run git, in a session of its own so that Ctrl-C cannot stop it half-way through a write."""
        try:
            return subprocess.run(
                ["git", *_OPTIONS, *args],
                cwd=self.root,
                env=self._env | dict(env or {}),
                input=stdin,
                capture_output=True,
                start_new_session=True,
                pass_fds=[] if self.lock is None or args[0] in _LINGERING else [self.lock],
                check=False,
            )
        except FileNotFoundError as error:
            if error.filename == "git":
                raise ClewError("git is not installed, or not on PATH.", "Install git 2.32 or later.") from None
            raise ClewError(f"There is no folder {self.root}.") from None

    def raw(self, *args: str, stdin: bytes = b"", env: Mapping[str, str] | None = None) -> bytes:
        done = self.attempt(*args, stdin=stdin, env=env)
        if done.returncode:
            said = done.stderr.decode(errors="replace").strip() or f"exit {done.returncode}"
            raise ClewError(f"git {args[0]} failed: {said}")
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
