"""Revising a plan that is under way. The revision is offered as a diff, and only a person applies it."""

import difflib
import os
import re
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from clew.agents.labels import LabelParser
from clew.authoring.planning import prompts
from clew.authoring.planning.drafting import PlanDraft, Planner, describe_goal
from clew.authoring.planning.merging import EditableText, quoted
from clew.authoring.planning.project import Project
from clew.authoring.planning.review import find_problems
from clew.base.errors import ClewError
from clew.base.files import read_bytes, write_atomic
from clew.base.text import one_line
from clew.engine.jobs.plan import location
from clew.plan import Box, PlanFile, Problem
from clew.repo import lock
from clew.repo.git import Repo

_MAX_SHOWN = 150_000
"""The longest plan that can be revised, in characters. The agent has to write all of it out again."""


@dataclass
class Revision:
    """A plan as it is and as the agent would have it, with the problems that the agent added."""

    project: Project
    path: Path
    old: PlanFile
    new: PlanFile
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
        """Save it as a patch for `git apply`, which will refuse it if those lines of the plan change first."""
        name = os.fsencode(os.path.relpath(self.path.resolve(), self.project.root.resolve()))
        old, new = (re.findall(rb"[^\n]*\n|[^\n]+", plan.encode()) for plan in (self.old, self.new))
        lines = difflib.diff_bytes(difflib.unified_diff, old, new, b"a/%b\t" % name, b"b/%b\t" % name)
        descriptor, path = tempfile.mkstemp(prefix="clew-revision-", suffix=".patch")
        with open(descriptor, "wb") as file:
            file.writelines(
                line if line.endswith(b"\n") else line + b"\n\\ No newline at end of file\n" for line in lines
            )
        return path


def find_plan_to_revise(path: Path | None) -> tuple[Path, Path]:
    """The folder that a plan is being run in, and its file there. With no path, that is the plan that ran last."""
    file = path or Path("PRD.md")
    if not (file.resolve().parent.is_dir() and Repo.find(file.resolve().parent)):
        return Path.cwd(), file
    found = location.find(path)
    if not found.checked_out:
        cause = f"The newest version of {found.plan} is on the branch {found.branch}."
        raise ClewError(cause, f"Take it first: {found.merge_command}")
    if found.branch:
        return found.repo.root, found.repo.root / found.plan
    return Path.cwd(), path or Path(os.path.relpath(found.repo.root / found.plan))


def revise(planner: Planner, goal: str, spec: Path | None, path: Path) -> Revision:
    old = PlanFile.read(path)
    _refuse_during_a_run(planner.project)
    part, follow_ups = EditableText(old), old.ledger.entries("follow-ups")
    if len(part.shown) > _MAX_SHOWN:
        raise ClewError(f"{path} is too long for an agent to write out again.", "Revise it by hand: clew edit")
    # Warnings that the plan had before are not the agent's to fix. The line number is left out, since it may move.
    known = {problem[1:] for problem in find_problems(old, planner.project) if not problem.fatal}

    def judge(text: str, reply: str) -> PlanDraft:
        new = part.replaced_by(text)
        new.ledger.drop("follow-ups", _taken_follow_ups(reply, follow_ups))
        new = PlanFile.decode(new.encode(), old.name)
        return PlanDraft(new, [problem for problem in find_problems(new, planner.project) if problem[1:] not in known])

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
        describe_goal(goal, spec),
    )
    best = planner.best_draft(brief, old.name, judge)
    return Revision(planner.project, path, old, best.plan, best.problems)


def _refuse_during_a_run(project: Project) -> None:
    if project.repo and lock.holder(project.repo):
        raise ClewError("A run is working here, and it would set a revision aside.", "End it first: clew stop")


def _taken_follow_ups(reply: str, follow_ups: Sequence[str]) -> set[str]:
    """The follow-ups that became actions. Only the numbers that open the line count: a reason may name others."""
    said = re.sub(r"\([^()]*\)", "", LabelParser("taken").last_value(reply))
    listed = re.match(r"\W*(?:follow-ups? )?((?:#?\d{1,4}(?:[-–]\d{1,4})?(?:[, ]|and\b)*)+)", said, re.I)
    spans = re.findall(r"(\d+)(?:[-–](\d+))?", listed[1] if listed else "")
    return {entry for n, entry in enumerate(follow_ups, 1) if any(int(a) <= n <= int(b or a) for a, b in spans)}
