"""What clew writes into a repository must not turn one of its gates red."""

from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

from clew.base.text import one_line, some, tail
from clew.checks import CheckResult, Checks
from clew.repo import hooks
from clew.repo.workspace.tree import Workspace

Files = Mapping[str, bytes]


class OwnFiles(NamedTuple):
    """clew's own files for one commit: the plan or a loop's record, and the memory."""

    files: Files
    gates: Sequence[str] = ()
    """The gates that pass without these files."""
    timeout: float = 0
    quieter: Callable[[], Files] | None = None
    """Gives the same files without anything that an agent or a check has said."""


class OwnFilesGuard:
    """Tries the gates on clew's own files before they are committed."""

    def __init__(self, workspace: Workspace, checks: Checks) -> None:
        self._workspace, self._checks = workspace, checks
        self.objection = ""
        """Why the run must stop, once a gate has refused even the least that clew can write."""
        self._told: set[str] = set()

    def acceptable(self, own: OwnFiles) -> Files:
        """The files to commit. Only a gate that reads them is run again, so most plans pay nothing for this."""
        workspace = self._workspace
        paths = workspace.committable(own.files)
        hook = hooks.command(workspace.repo, "pre-commit") if own.quieter else None
        guards = [*own.gates, *([hook] if hook and self._checks.reads.has_run(hook) else [])]
        gates = [gate for gate in guards if self._checks.reads.may_read(gate, paths)]
        self._checks.reads.watched.update(paths)
        if self.objection or not (red := self._first_red(gates, own.files, own.timeout)):
            return own.files
        if not own.quieter or self._first_red([red.command], {}, own.timeout):
            return own.files  # It is red for some other reason.
        files, gate = own.quieter(), one_line(red.command, 120)
        if still := self._first_red(gates, files, own.timeout):
            self.objection = (
                f"The gate `{one_line(still.command, 120)}` fails on what clew must write in {some(list(files))}."
                f" Make it skip that, then run again.\n{tail(still.describe(), 1_000)}"
            )
        elif gate not in self._told:
            self._told.add(gate)
            advice = f"To have them written there, make it skip {some(paths)}."
            workspace.emit("warning", f"The gate `{gate}` refuses some of clew's notes, so they are left out. {advice}")
        return files

    def accepts(self, gate: str, files: Files, timeout: float) -> bool:
        return not self._first_red([gate], files, timeout) and not self._checks.is_stopping()

    def _first_red(self, gates: Sequence[str], files: Files, timeout: float) -> CheckResult | None:
        if not gates or self._checks.is_stopping():
            return None
        workspace = self._workspace
        hook = hooks.command(workspace.repo, "pre-commit")
        for gate in gates:
            # The next attempt's hook will find these files on disk, but not among what is staged.
            with workspace.trying(files, staged=gate != hook):
                variables = hooks.variables(workspace.repo, self._checks.path) if gate == hook else None
                result = self._checks.run_once(gate, timeout, "recheck", variables, on_notes=True)
                workspace.tidy("A check")
            if not result.passed and not self._checks.is_stopping():
                return result
        return None
