"""Confining commands with bubblewrap: the whole file system is readable, and only what is named is writable."""

import shutil
import subprocess
from collections.abc import Sequence
from pathlib import Path

from clew.base.errors import ClewError
from clew.base.process.client import Confine

_BASE = (
    "--die-with-parent",
    "--unshare-pid",
    "--cap-drop",
    "ALL",
    "--ro-bind",
    "/",
    "/",
    "--dev",
    "/dev",
    "--proc",
    "/proc",
)


def why_not() -> str | None:
    """The reason that the sandbox cannot work on this machine, or None if it can."""
    if not (program := shutil.which("bwrap")):
        return "bubblewrap (`bwrap`) is not installed"
    trial = subprocess.run([program, *_BASE, "true"], capture_output=True, text=True, errors="replace", check=False)
    return f"bubblewrap cannot start here ({trial.stderr.strip()})" if trial.returncode else None


def temporary_files_in(folder: Path) -> dict[str, str]:
    """The variables for a command that cannot write to /tmp. Without its own, zsh empties the target of a heredoc."""
    return {"TMPDIR": str(folder), "TMPPREFIX": str(folder / "zsh")}


def sandbox(scratch: Path, read_only: Sequence[Path]) -> Confine:
    """A function that wraps a command line in the sandbox.

    `scratch` becomes TMPDIR. The `read_only` paths stay read-only even inside a writable folder.
    """
    if problem := why_not():
        raise ClewError(f"--sandbox cannot be enforced: {problem}.", "It needs Linux, bubblewrap and user namespaces.")
    program = str(shutil.which("bwrap"))

    def confine(argv: Sequence[str], cwd: Path, writable: Sequence[Path]) -> list[str]:
        opened = [part for path in (cwd, scratch, *writable) for part in ("--bind-try", str(path), str(path))]
        closed = [part for path in (*read_only, cwd / ".git") for part in ("--ro-bind-try", str(path), str(path))]
        variables = [part for pair in temporary_files_in(scratch).items() for part in ("--setenv", *pair)]
        return [program, *_BASE, *opened, *closed, *variables, "--chdir", str(cwd), "--", *argv]

    return confine
