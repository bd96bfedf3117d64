"""Revising a plan that is under way. The agent sees and rewrites only the author's part, and the rest is put back."""

import difflib
import os
import re
import tempfile
from collections import defaultdict
from dataclasses import dataclass
from itertools import takewhile
from pathlib import Path

from clew.errors import ClewError
from clew.files import Encoding, decode, read_bytes, write_atomic
from clew.plan import Box, Plan, Problem
from clew.plan.blocks import margin
from clew.planning import prompts
from clew.planning.drafting import Draft, Planner, authors_part, request
from clew.planning.project import Project
from clew.planning.review import findings
from clew.secrets import mask
from clew.text import one_line, some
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
    encoding, follow_ups = decode(old.encode(), old.name)[1], old.ledger.entries("follow-ups")
    hidden = {line for lines in (*old.runner_lines, *map(_lines, _items(old))) for line in lines}
    shown = "".join(line.rstrip("\r\n") + "\n" for number, line in enumerate(old.lines) if number not in hidden)
    if len(shown) > _MAX_SHOWN:
        raise ClewError(f"{path} is too long for an agent to write out again.", "Revise it by hand: clew edit")
    known = {problem[1:] for problem in findings(old, planner.project) if not problem.fatal}

    def judge(text: str, reply: str) -> Draft:
        said = re.findall(r"^\W*Taken\W*:(.*)", reply, re.M)[-1:]
        taken = {entry for n, entry in enumerate(follow_ups, 1) if str(n) in re.findall(r"\d+", "".join(said))}
        new = _merge(old, authors_part(text, old.name), encoding, taken)
        return Draft(new, [problem for problem in findings(new, planner.project) if problem[1:] not in known])

    parked = ((old.keyed.get(key), one.parked or one.failure) for key, one in old.state.records.items())
    brief = prompts.join(
        prompts.REVISE,
        prompts.section("The plan", shown),
        prompts.section("Follow-ups", "\n".join(f"{n}. {entry}" for n, entry in enumerate(follow_ups, 1))),
        prompts.section("Learnings", "\n".join(old.ledger.entries("learnings")[-40:])),
        prompts.section(
            "Stuck", "\n".join(f"{_name(p)}: {one_line(why)}" for p, why in parked if isinstance(p, Box) and why)
        ),
        prompts.section("Iterations used", str(old.state.iteration)),
        request(goal, spec),
    )
    return Revision(planner.project, path, old, *planner.converse(brief, old.name, judge))


def _refuse_during_a_run(project: Project) -> None:
    if project.repo and lock.holder(project.repo):
        raise ClewError("A run is working here, and it would set a revision aside.", "End it first: clew stop")


def _merge(old: Plan, draft: Plan, encoding: Encoding, taken: set[str]) -> Plan:
    """The draft with the old plan's items, ticks, runner's sections, line ends and encoding."""
    inserts: dict[int, list[str]] = defaultdict(list)
    for item in _items(old):
        assert item.parent
        parent = draft.keyed.get(item.parent.key)
        if isinstance(parent, Box) and parent.fields.for_each and item.key not in draft.keyed:
            width, indent = len(margin(old.lines[item.line])), margin(old.lines[item.line])
            indent = indent if parent.column == item.parent.column else " " * parent.column
            inserts[parent.end] += [
                indent + old.lines[n][width:] if old.lines[n].strip() else old.lines[n] for n in _lines(item)
            ]
    headings = {draft.lines[block.start].strip(): block.start for block in draft.blocks if block.kind == "heading"}
    end = len(draft.lines)
    for lines in old.runner_lines:
        later = (old.lines[b.start].strip() for b in old.blocks if b.kind == "heading" and b.start >= lines.stop)
        inserts[next((headings[each] for each in later if each in headings), end + 1)] += old.lines[
            lines.start : lines.stop
        ]
    # The blank lines that ended the author's part were trimmed from the draft.
    last = max(
        (n for n, line in enumerate(old.lines) if line.strip() and not any(n in r for r in old.runner_lines)), default=0
    )
    inserts[end] += takewhile(lambda line: not line.strip(), old.lines[last + 1 :])
    # Secrets were masked for the agent. Lines that it left alone come back as they were, with their own ends.
    original = {mask(line.rstrip("\r\n")): line for line in reversed(old.lines)}
    own = [[original.get(line[:-1], line[:-1])] for line in draft.lines]
    merged = [line for number, lines in enumerate([*own, [], []]) for line in (*inserts[number], *lines)]
    text = "".join(line if line.endswith(("\n", "\r")) else line + old.newline for line in merged)
    plan = Plan(text, old.name, encoding)
    _restore_ticks(old, plan)
    plan.ledger.drop("follow-ups", taken)
    return Plan.decode(plan.encode(), old.name)


def _restore_ticks(old: Plan, new: Plan) -> None:
    done = {box.key: box for box in old.outline.boxes if box.done}
    if lost := [_name(box) for key, box in done.items() if key not in new.keyed]:
        raise ClewError(f"These ticked boxes are gone or reworded: {some(lost, 10)}.", "Put them back as they were.")
    for box in new.outline.boxes:
        if box.key in done and not box.done:
            new.tick(box, None)
    for box in new.outline.boxes:
        if box.key not in done and (box.done or box.key not in old.keyed):
            new.reopen(box)


def _items(plan: Plan) -> list[Box]:
    return [box for box in plan.outline.actions if box.item is not None]


def _lines(box: Box) -> range:
    return range(box.line, box.end)


def _name(box: Box) -> str:
    return f"“{one_line(box.text, 80)}”"
