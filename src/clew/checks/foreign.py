"""Noticing when a check that runs in a worktree tests the user's original folder instead.

An editable install, an absolute path or a linked `node_modules` can cause that. The check then never sees the agent's
work.
"""

import os
import re
import shlex
import shutil
import tempfile
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from clew.base.errors import ClewError
from clew.base.text import one_line
from clew.checks.recorder import PROBE, python_path
from clew.repo.git import Repo

_SETS_PATH = re.compile(r"(?:^|(?<=[;&|(\n]))[ \t]*(?:(?:export|env) |\w+=\S* )*PYTHONPATH=(?!~)")
_PROGRAM = re.compile(r"(?:^|(?<=[;&|(\n]))[ \t!]*+(?:\w+=\S* )*+([\w.+-]+)(?![\w./=+-])")
_OWN_ENVIRONMENT = (
    "give the worktree an environment of its own, and have the plan call the programs in .venv/bin:\n"
    "- Setup: `python3 -m venv .venv && .venv/bin/pip install -e .`"
)


class ProbedCommand(NamedTuple):
    """A command, with the variables and writable paths that it needs to log which modules Python loads."""

    command: str
    variables: Mapping[str, str] = {}
    writable: Sequence[Path] = ()


class ForeignFiles:
    """Watches commands in `worktree`, and calls `report` for one that uses the files of `origin`."""

    def __init__(self, origin: Repo, worktree: Repo, report: Callable[[ClewError], None]) -> None:
        self._origin, self._worktree, self._report = origin, worktree, report
        self._root = origin.root.resolve()
        self.passed: set[str] = set()

    @contextmanager
    def watching(self, command: str) -> Iterator[ProbedCommand]:
        """Yield the command as it should be run, and look at what it used afterwards.

        A command is watched until it has passed once, since a failing one may stop before it imports anything.
        """
        if command in self.passed:
            yield ProbedCommand(command)
            return
        with tempfile.NamedTemporaryFile(prefix="clew-probe-") as log:
            variables = {"PYTHONPATH": python_path(), "CLEW_PROBE_FOLDER": str(self._root), "CLEW_PROBE_LOG": log.name}
            # A command that sets the path itself must not drop the probe from it.
            with_probe = _SETS_PATH.sub(r'\g<0>"$CLEW_PROBE":', command)
            yield ProbedCommand(with_probe, variables | {"CLEW_PROBE": str(PROBE)}, [Path(log.name)])
            loaded = [line.partition("\t") for line in os.fsdecode(log.read()).splitlines()]
        modules = {name: file for name, _, file in loaded if self._is_tracked(file)}
        if found := self._imported(modules) or self._named(command) or self._linked:
            cause = f"`{one_line(command, 120)}` would not test the worktree's files: {found[0]}"
            self._report(ClewError(cause, found[1]))

    def _imported(self, modules: dict[str, str]) -> tuple[str, str] | None:
        if not modules:
            return None
        name = min(modules, key=lambda name: (name == "__main__", len(name)))
        file = Path(modules[name]).relative_to(self._root)
        depth = min(name.count(".") + (file.stem == "__init__"), len(file.parents) - 1)
        cause = f"Python loads `{name}` from {modules[name]}, as it does after an editable install."
        variable = f"PYTHONPATH={shlex.quote(file.parents[depth].as_posix())}"
        return cause, f"Put {variable} before the clew command, or {_OWN_ENVIRONMENT}"

    def _named(self, command: str) -> tuple[str, str] | None:
        whole = os.path.expandvars(command)
        quoted = re.findall(r"""["']([~/][^"'\n]*)["']""", whole)
        paths = [word for word in re.findall(r"""[^\s;&|()<>="']+""", whole) if word[0] in "~/"]
        for word in (*quoted, *paths, *_PROGRAM.findall(whole)):
            path = os.path.expanduser(word) if word[0] in "~/" else shutil.which(word)
            if path and os.path.isabs(path) and self._is_tracked(path):
                return f"`{word}` leads to {os.path.realpath(path)}.", "Use a path relative to the repository's root."
        return None

    @cached_property
    def _linked(self) -> tuple[str, str] | None:
        """A cause and a fix, if the worktree links to the original's packages, as a shared `node_modules` does."""
        for entry in self._worktree.ignored_files(whole_folders=True):
            top = self._worktree.root / entry
            for path in (top, *top.glob("*"), *top.glob("@*/*")) if top.name == "node_modules" else (top,):
                if path.is_symlink() and path.is_dir() and self._is_tracked(str(path)):
                    cause = f"{path.relative_to(self._worktree.root)} is a link to {path.resolve()}."
                    return cause, "Have `Setup` install the dependencies in the worktree, instead of linking to them."
        return None

    def _is_tracked(self, path: str) -> bool:
        real = Path(os.path.realpath(path))
        return real.is_relative_to(self._root) and real.relative_to(self._root).as_posix() in self._tracked

    @cached_property
    def _tracked(self) -> set[str]:
        """The files of the person's folder that the worktree has its own copy of, and the folders that hold them."""
        files = self._origin.files()
        return {*files, *(folder.as_posix() for path in files for folder in Path(path).parents)}
