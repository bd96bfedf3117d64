"""Revising a plan that is under way. The revision is offered as a diff, and only a person applies it."""

import difflib
import os
import re
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from clew.errors import ClewError
from clew.files import read_bytes, write_atomic
from clew.plan import Box, Plan, Problem
from clew.planning import prompts
from clew.planning.drafting import Draft, Planner, request
from clew.planning.merging import AuthorsPart, quoted
from clew.planning.project import Project
from clew.planning.review import findings
from clew.text import one_line
from clew.workspace import lock

_MAX_SHOWN = 150_000
"""The agent has to write all of it out again."""


@dataclass
class Revision:
    project: Project
    path: Path
    old: Plan
    new: Plan
    problems: list[Problem]

    def diff(self) -> list[str]:
        old, new = ([line.rstrip("\r\n") for line in plan.lines] for plan in (self.old, self.new))
        return list(difflib.unified_diff(old, new, str(self.path), f"{self.path} (revised)", lineterm=""))

    def apply(self) -> None:
        _refuse_during_a_run(self.project)
        if read_bytes(self.path) != self.old.encode():
            raise ClewError(f"{self.path} has changed since it was read.", f"The revision is in {self.save()}")
        write_atomic(self.path, self.new.encode())

    def save(self) -> str:
        """As a patch for `git apply`, which will refuse it if those lines of the plan change first."""
        name = os.fsencode(os.path.relpath(self.path.resolve(), self.project.root.resolve()))
        old, new = (re.findall(rb"[^\n]*\n|[^\n]+", plan.encode()) for plan in (self.old, self.new))
        lines = difflib.diff_bytes(difflib.unified_diff, old, new, b"a/%b\t" % name, b"b/%b\t" % name)
        descriptor, path = tempfile.mkstemp(prefix="clew-revision-", suffix=".patch")
        with open(descriptor, "wb") as file:
            file.writelines(
                line if line.endswith(b"\n") else line + b"\n\\ No newline at end of file\n" for line in lines
            )
        return path


def revise(planner: Planner, goal: str, spec: Path | None, path: Path) -> Revision:
    old = Plan.read(path)
    _refuse_during_a_run(planner.project)
    part, follow_ups = AuthorsPart(old), old.ledger.entries("follow-ups")
    if len(part.shown) > _MAX_SHOWN:
        raise ClewError(f"{path} is too long for an agent to write out again.", "Revise it by hand: clew edit")
    known = {problem[1:] for problem in findings(old, planner.project) if not problem.fatal}

    def judge(text: str, reply: str) -> Draft:
        new = part.replaced_by(text)
        new.ledger.drop("follow-ups", _taken(reply, follow_ups))
        new = Plan.decode(new.encode(), old.name)
        return Draft(new, [problem for problem in findings(new, planner.project) if problem[1:] not in known])

    parked = ((old.keyed.get(key), one.parked or one.failure) for key, one in old.state.records.items())
    brief = prompts.join(
        prompts.REVISE,
        prompts.section("The plan", part.shown),
        prompts.section("Follow-ups", "\n".join(f"{n}. {entry}" for n, entry in enumerate(follow_ups, 1))),
        prompts.section("Learnings", "\n".join(old.ledger.entries("learnings")[-40:])),
        prompts.section(
            "Stuck", "\n".join(f"{quoted(p)}: {one_line(why)}" for p, why in parked if isinstance(p, Box) and why)
        ),
        prompts.section("Iterations used", str(old.state.iteration)),
        request(goal, spec),
    )
    return Revision(planner.project, path, old, *planner.converse(brief, old.name, judge))


def _refuse_during_a_run(project: Project) -> None:
    if project.repo and lock.holder(project.repo):
        raise ClewError("A run is working here, and it would set a revision aside.", "End it first: clew stop")


def _taken(reply: str, follow_ups: Sequence[str]) -> set[str]:
    """Only the list that opens the line counts, since reasons after it may name those that were not taken."""
    said = re.sub(r"\([^()]*\)", "", "".join(re.findall(r"^\W*Taken\W*:(.*)", reply, re.M)[-1:]))
    listed = re.match(r"\W*(?:follow-ups? )?((?:#?\d{1,4}(?:[-–]\d{1,4})?(?:[, ]|and\b)*)+)", said, re.I)
    spans = re.findall(r"(\d+)(?:[-–](\d+))?", listed[1] if listed else "")
    return {entry for n, entry in enumerate(follow_ups, 1) if any(int(a) <= n <= int(b or a) for a, b in spans)}
