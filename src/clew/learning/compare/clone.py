"""A throw-away clone for one run of one arm, and the scoring of what is left in it."""

import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

from clew.agents.sandboxing import open_sandbox
from clew.base import config
from clew.base.events import Events
from clew.base.files import write_atomic
from clew.base.process import Guardian
from clew.base.stopping import StopSwitch
from clew.checks import CheckResult, Checks
from clew.engine import setting_up
from clew.engine.jobs.plan import listing
from clew.learning.compare.scope import ScoredCheck, commands_of
from clew.learning.compare.terms import ComparisonTerms
from clew.repo.copies import project_files, throwaway_copy
from clew.repo.git import Repo, trees


class Score(NamedTuple):
    """How the work in a clone does on the plan's checks."""

    passed: int
    failures: list[CheckResult]
    restored: list[str]
    """The protected files that had been changed."""


class ArmClone:
    """The clone that one run works in. Creating it runs the plan's `Setup`."""

    def __init__(self, terms: ComparisonTerms, repo: Repo, guardian: Guardian, stop_switch: StopSwitch) -> None:
        self.terms, self.repo, self.guardian, self.stop_switch = terms, repo, guardian, stop_switch
        self.settings = config.load(repo.root)
        # Scoring goes on after a run's time is up. Only a signal ends it.
        self._checks = Checks(guardian, repo.root, Events(), lambda: bool(stop_switch.signal_number))
        fields = terms.scope.plan.outline.fields
        set_up = setting_up.WorkerSetUp(fields.setup, tuple(fields.copy), [], self.timeout(fields.timeout))
        setting_up.set_up(terms.repo, repo, set_up, self._checks)
        repo.git("add", "--all")
        repo.git("add", "--force", "--", terms.scope.plan.name)
        repo.attempt("commit", "--quiet", "--message", "Set up the comparison")
        self.restored: set[str] = set()
        """Every protected file that has had to be put back."""
        self.loop_files: set[str] = set()
        """Files that the loop itself writes. If protected, they are put back too, but not counted in `restored`."""
        self._base = repo.git("rev-parse", "HEAD")
        self._made_by_setup = set(self._untracked())

    def timeout(self, planned: float | None) -> float:
        return config.timeout_for(self.terms.options, self.settings, planned)

    def score(self) -> Score:
        """Put protected files back, then run the plan's own checks."""
        restored = self._restore_protected()
        self.restored.update(set(restored) - self.loop_files)
        self._checks.forget()
        results = [self._run_check(check) for check in self.terms.scope.measures]
        return Score(sum(result.passed for result in results), [r for r in results if not r.passed], restored)

    def run_hidden_checks(self) -> int:
        """How many hidden checks pass. No agent runs here after this."""
        self._restore_protected()
        return sum(self._checks.run_once(judge, self.timeout(None), "judge").passed for judge in self.terms.judges)

    def _run_check(self, check: ScoredCheck) -> CheckResult:
        timeout = self.timeout(check.timeout)
        if not check.each:
            return self._checks.run(check.command, timeout, "check")
        files = project_files(self.repo.root, self.repo)
        items = listing.stand_ins(self.repo.root, self.terms.scope.plan, check.each, files)
        results = (self._checks.run(c, timeout, "check") for item in items for c in commands_of(item))
        whole = CheckResult(check.command, bool(items), "no file matches", "")
        return next((result for result in results if not result.passed), whole)

    def _restore_protected(self) -> list[str]:
        """Undo changes to protected files, and return their paths. A new index is used, so no change can be hidden."""
        repo, protects = self.repo, self.terms.scope.protects
        with trees.scratch_index(repo, self._base) as env:
            changed = list(filter(protects, repo.names("diff", "--name-only", "-z", env=env)))
            seen = list(filter(protects, self._untracked("--exclude-standard", env=env)))
            for path in self._untracked(env=env):  # Ignored ones too, since the agent could edit the rules.
                if path not in self._made_by_setup and protects(path):
                    (repo.root / path).unlink()
            _check_out(repo, changed, env)
        return sorted({*changed, *seen} - self._made_by_setup)

    def _untracked(self, *flags: str, env: dict[str, str] | None = None) -> Iterator[str]:
        """The untracked files, with those in nested repositories, which git lists only as a folder."""
        root = self.repo.root
        for path in self.repo.names("ls-files", "-z", "--others", *flags, env=env):
            if not path.endswith("/"):
                yield path
                continue
            for parent, folders, files in os.walk(root / path):
                folders[:] = [name for name in folders if name != ".git"]
                links = [name for name in folders if Path(parent, name).is_symlink()]
                yield from (Path(parent, name).relative_to(root).as_posix() for name in (*files, *links))


def _check_out(repo: Repo, paths: Sequence[str], env: dict[str, str]) -> None:
    repo.git("checkout-index", "--force", "-z", "--stdin", stdin=b"\0".join(map(os.fsencode, paths)), env=env)


@contextmanager
def open_clone(terms: ComparisonTerms, plan: bytes, stop_switch: StopSwitch) -> Iterator[ArmClone]:
    """A copy of the last commit, with this plan. It has no other branch, and no ignored file of the original's."""
    original = terms.repo
    with throwaway_copy(original.root) as copy:
        repo = copy.add_history(original, refs=["refs/tags"])
        branch = (original.branch() or "main").removeprefix("refs/heads/")
        repo.git("checkout", "--quiet", "--force", "-B", branch, terms.commit)
        write_atomic(copy.root / terms.scope.plan.name, plan)
        # The terms were worked out from these settings, whether or not they are committed.
        if (settings := original.root / config.PROJECT_FILE).is_file():
            write_atomic(copy.root / config.PROJECT_FILE, settings.read_bytes())
        with (
            open_sandbox(terms.options, config.load(copy.root), repo) as confine,
            Guardian(confine=confine) as guardian,
        ):
            yield ArmClone(terms, repo, guardian, stop_switch)
