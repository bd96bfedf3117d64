"""A throw-away clone for one run of one arm, and the scoring of what is left in it."""

import os
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import NamedTuple

from clew import config, globs
from clew.checks import Checks, Result
from clew.compare.scope import Measure, commands_of
from clew.compare.terms import Terms
from clew.events import Events
from clew.files import write_atomic
from clew.git import Repo, trees
from clew.loop import elsewhere
from clew.loop.bench import TIMEOUT
from clew.loop.halting import Brake
from clew.process import Guardian
from clew.process.sandbox import sandbox


class Score(NamedTuple):
    passed: int
    failures: list[Result]
    restored: list[str]
    """The protected files that had been changed."""


class Clone:
    def __init__(self, terms: Terms, repo: Repo, guardian: Guardian, brake: Brake) -> None:
        self.terms, self.repo, self.guardian, self.brake = terms, repo, guardian, brake
        self.settings = config.load(repo.root)
        # Scoring goes on after a run's time is up. Only a signal ends it.
        self._checks = Checks(guardian, repo.root, Events(), lambda: bool(brake.signal_number))
        fields = terms.scope.plan.outline.fields
        elsewhere.set_up(terms.repo, repo, fields, self._checks, self.timeout(fields.timeout))
        repo.git("add", "--all")
        repo.git("add", "--force", "--", terms.scope.plan.name)
        repo.attempt("commit", "--quiet", "--message", "Set up the comparison")
        self.restored: set[str] = set()
        """Every protected file that has had to be put back."""
        self.records: set[str] = set()
        """Files that the loop itself keeps. If they are protected they are put back too, but no agent is to blame."""
        self._base = repo.git("rev-parse", "HEAD")
        self._provided = set(self._untracked())

    def timeout(self, planned: float | None) -> float:
        return self.terms.options.timeout or planned or self.settings.timeout or TIMEOUT

    def score(self) -> Score:
        """By the plan's own checks, with protected files put back first."""
        restored = self._restore()
        self.restored.update(set(restored) - self.records)
        self._checks.forget()
        results = [self._measure(measure) for measure in self.terms.scope.measures]
        return Score(sum(result.passed for result in results), [r for r in results if not r.passed], restored)

    def judge(self) -> int:
        """How many hidden checks pass. No agent runs here after this."""
        self._restore()
        return sum(self._checks.run_once(judge, self.timeout(None), "judge").passed for judge in self.terms.judges)

    def _measure(self, measure: Measure) -> Result:
        timeout = self.timeout(measure.timeout)
        if not measure.each:
            return self._checks.run(measure.command, timeout, "check")
        files = self.repo.names("ls-files", "-z", "--cached", "--others", "--exclude-standard")
        items = globs.select(files, measure.each.fields.for_each)
        results = (self._checks.run(c, timeout, "check") for item in items for c in commands_of(measure.each, item))
        whole = Result(measure.command, bool(items), "no file matches", "")
        return next((result for result in results if not result.passed), whole)

    def _restore(self) -> list[str]:
        """Through an index of its own, so that nothing an agent did to git's can hide a change."""
        repo, protects = self.repo, self.terms.scope.protects
        with trees.scratch_index(repo, self._base) as env:
            changed = list(filter(protects, repo.names("diff", "--name-only", "-z", env=env)))
            seen = list(filter(protects, self._untracked("--exclude-standard", env=env)))
            for path in self._untracked(env=env):  # Ignored ones too, since the agent could edit the rules.
                if path not in self._provided and protects(path):
                    (repo.root / path).unlink()
            _check_out(repo, changed, env)
        return sorted({*changed, *seen} - self._provided)

    def _untracked(self, *flags: str, env: dict[str, str] | None = None) -> Iterator[str]:
        """Git names a repository inside this one as a folder, and does not look into it."""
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
def open_clone(terms: Terms, plan: bytes, brake: Brake) -> Iterator[Clone]:
    """It has one branch, no remote and no hooks, and shares no ignored file with the original or with another run."""
    with ExitStack() as stack:
        top = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="clew-compare-", ignore_cleanup_errors=True)))
        root = top.resolve() / "clone" / terms.repo.root.name
        terms.repo.git(
            "clone", "--quiet", "--shared", "--no-checkout", "--template=", "--origin=origin", ".", str(root)
        )
        repo = Repo.open(root)
        repo.git("remote", "remove", "origin")
        own = {"user.name": "clew", "user.email": "clew@clew.invalid", "commit.gpgsign": "false"}
        for name, value in {**own, "core.hooksPath": os.devnull}.items():
            repo.git("config", name, value)
        repo.git(
            "checkout", "--quiet", "--force", "-B", (repo.branch() or "main").removeprefix("refs/heads/"), terms.commit
        )
        if (excluded := terms.repo.common_dir / "info" / "exclude").is_file():
            write_atomic(repo.git_dir / "info" / "exclude", excluded.read_bytes())
        for name, data in ((terms.scope.plan.name, plan), (config.PROJECT_FILE, _settings(terms.repo))):
            if data is not None:
                write_atomic(root / name, data)
        confined = terms.options.sandbox or config.load(root).sandbox
        (top / "scratch").mkdir()
        confine = sandbox(top / "scratch", read_only=[repo.common_dir]) if confined else None
        yield Clone(terms, repo, stack.enter_context(Guardian(confine=confine)), brake)


def _settings(repo: Repo) -> bytes | None:
    """The terms were worked out from these, whether or not they are committed."""
    path = repo.root / config.PROJECT_FILE
    return path.read_bytes() if path.is_file() else None
