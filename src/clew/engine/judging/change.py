"""An attempt's changed files in both versions, sorted by purpose, and the signs that only their text shows."""

import re
from collections.abc import Iterable, Iterator

from clew.base.files import as_far_as_readable, peek
from clew.checks import edits, weakening
from clew.checks.reach import only_inspects, reach
from clew.engine.judging.model import Facts, Terms
from clew.engine.judging.review import patches
from clew.repo import hooks
from clew.repo.workspace.tree import Workspace


class SortedChange:
    def __init__(self, workspace: Workspace, terms: Terms, facts: Facts) -> None:
        self._workspace, self._terms, self._facts = workspace, terms, facts
        self._old: dict[str, str] = {}
        root, hook = workspace.root, hooks.script(workspace.repo, "pre-commit")
        own = [*terms.all_checks("command"), *terms.gates, *filter(None, [terms.suite])]
        own += [bar.measure.command for bar in terms.bars]
        self.other_checks = [each for each in terms.relied_on if not only_inspects(each) and each not in own]
        """The job's other commands that run anything."""
        hooks_run = [f"./{hook.relative_to(root)}"] if hook.is_relative_to(root) and hook.is_file() else []
        hooks_run += ["pre-commit"] if "pre-commit.com" in peek(hook) else []
        self.reached = reach([*own, *self.other_checks, *hooks_run], self.before)
        self.counted = {test.file for result in facts.before.values() for test in result.tests or ()}
        """The files whose tests a runner has counted. One runner that names no files makes it include an empty name."""
        changes = {path: facts.work.changes[path] for path in facts.changed}
        self.edits = edits.sort_edits(changes, self.reached, self.counted, self.before, self.after)

    def before(self, path: str) -> str:
        if path not in self._facts.work.changes:
            return self.after(path)
        if path not in self._old:
            data = b"" if self._facts.work.changes[path] == "A" else self._workspace.read(path) or b""
            self._old[path] = as_far_as_readable(data)
        return self._old[path]

    def after(self, path: str) -> str:
        return peek(self._workspace.root / path)

    def signs(self) -> Iterator[str]:
        """Ways in which it may have weakened a check, and that no run could show."""
        found, added = self.edits, self.edits.added
        uncounted = [] if "" in self.counted else [path for path in found.tests if path not in self.counted]
        if self.counted:  # Fixtures and helpers are tried by running the suite.
            uncounted = [path for path in uncounted if weakening.defines_tests(self.before(path))]
        if not added.issuperset(uncounted):
            yield from weakening.removed_tests(*self._texts({*uncounted, *added.intersection(found.tests)}))
        doctests = any(path.endswith(".py") for path in self.counted.intersection(found.source))
        doctests = doctests or "doctest" in self.reached.text
        inline = [path for path in found.source if path.endswith((".rs", ".py") if doctests else ".rs")]
        if not added.issuperset(inline):
            moved_to = [path for path in found.tests if path.endswith(".rs")]
            old, new = self._texts([*inline, *moved_to])
            yield from weakening.changed_inline_tests(old | dict.fromkeys(moved_to, ""), new, with_doctests=doctests)
        if weakening.can_be_silenced(self.reached.text):
            whole = patches(self._workspace.diff())
            diff = {path: whole[path] for path in self._facts.changed if path in whole}
            removed, gained = ({path: _lines(patch, mark) for path, patch in diff.items()} for mark in "-+")
            yield from weakening.added_suppressions(removed, gained, self.reached.text)
        # A check that passes on a file which git is told to ignore would fail on the commit.
        named = " ".join([self._terms.text, *self._terms.all_checks("command")])
        for path in self._facts.work.hidden:
            if re.search(rf"(?<![\w.-]){re.escape(path)}", named):
                yield f"makes git ignore {path}, which the action or its check names"

    def _texts(self, paths: Iterable[str]) -> tuple[dict[str, str], dict[str, str]]:
        paths = sorted(paths)
        return {path: self.before(path) for path in paths}, {path: self.after(path) for path in paths}


def _lines(patch: str, mark: str) -> str:
    return "\n".join(line[1:] for line in patch.partition("\n@@")[2].split("\n") if line.startswith(mark))
