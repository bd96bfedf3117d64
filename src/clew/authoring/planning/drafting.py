"""Asking for a plan, and sending its faults back until it has none."""

import os
import re
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from clew.agents.consultant import Consultant
from clew.agents.labels import LabelParser
from clew.authoring.planning import prompts
from clew.authoring.planning.project import Project
from clew.authoring.planning.review import find_problems
from clew.authoring.starter import gate_for
from clew.base.errors import BLOCKED, ClewError
from clew.base.files import decode, write_atomic
from clew.base.options import Options
from clew.base.text import count, one_line, printable, split_lines
from clew.plan import PlanFile, Problem
from clew.repo import sources
from clew.repo.copies import ThrowawayCopy

MAX_CORRECTIONS = 3
_MAX_FINDINGS = 30
_OPENS_A_PLAN = re.compile(r"#+ |(?:[-*]|\d+\.) \[.\] ")


class PlanDraft(NamedTuple):
    """One of the agent's tries at a plan."""

    plan: PlanFile
    problems: list[Problem]
    """What the agent did not fix."""


class Planner:
    """An agent that writes plans for the project in `folder`. `tell` gets lines of progress."""

    def __init__(self, folder: Path, options: Options, tell: Callable[[str], None]) -> None:
        self.project = Project(folder)
        self.consultant = Consultant(self.project.root, options, tell, show_activity=True)
        self._label = self.consultant.agent().label
        self._tell = tell

    def best_draft(self, brief: str, name: str, judge: Callable[[str, str], PlanDraft]) -> PlanDraft:
        """Ask for a plan, send its faults back a few times, and return the best draft.

        `judge` takes the plan's text and the whole reply. It raises ClewError if the text is no use as a draft.
        """
        project, agent = self.project, self.consultant.agent()
        known = prompts.about_the_project(
            gate_for(project.root, project.repo), agent.label, agent.enforces["workspace"]
        )
        opening = prompts.join(prompts.FORMAT, known, prompts.section("Measured sizes", project.sizes()), brief)
        drafts: list[PlanDraft] = []
        text, faults = "", ""
        with self.consultant.project_copy() as copy:
            for _ in range(1 + MAX_CORRECTIONS):
                earlier = [prompts.AGAIN, prompts.section("Draft", text), prompts.section("Findings", faults)]
                try:
                    reply = self._ask(prompts.join(opening, *(earlier if faults else ()), prompts.ANSWER), copy)
                except ClewError as error:
                    if not drafts:
                        raise
                    self._tell(f"{error.cause} Its earlier draft stands.")
                    break
                before, text = text, plan_in(reply)
                try:
                    drafts.append(judge(text, reply))
                    faults = _describe(drafts[-1])
                except ClewError as error:
                    faults = f"- {one_line(str(error), 2_000)}"
                if not faults or (text and text == before):
                    break
                self._tell(f"The draft has {count(len(faults.splitlines()), 'fault')}. {one_line(faults[2:], 160)}")
        if not drafts:
            cause = f"The agent gave no usable draft of {name}. {one_line(faults[2:])}"
            raise ClewError(cause, f"Its last reply is in {_save_aside(reply)}", exit_code=BLOCKED)
        return min(reversed(drafts), key=lambda each: (sum(p.fatal for p in each.problems), len(each.problems)))

    def _ask(self, prompt: str, copy: ThrowawayCopy) -> str:
        self._tell(f"Asking {self._label}, in a copy of {self.project.root}.")
        return self.consultant.ask(prompt, role="plan", copy=copy)


def draft(planner: Planner, goal: str, spec: Path | None, output: Path) -> PlanDraft:
    """Write a new plan to `output`, which must not exist."""
    _refuse_to_overwrite(output)

    def judge(text: str, _: str) -> PlanDraft:
        plan = without_runners_sections(text, str(output))
        if ticked := [box for box in plan.outline.boxes if box.done]:
            for box in ticked:  # Only the runner may say that work is done.
                plan.reopen(box)
            plan = PlanFile.decode(plan.encode(), plan.name)
        return PlanDraft(plan, find_problems(plan, planner.project))

    result = planner.best_draft(describe_goal(goal, spec), str(output), judge)
    data = result.plan.encode()
    try:
        _refuse_to_overwrite(output)
        write_atomic(output, data)
    except ClewError as error:  # The draft has been paid for.
        raise ClewError(f"{error.cause}\nThe draft is in {_save_aside(data.decode())}", error.fix) from None
    return result


def _refuse_to_overwrite(output: Path) -> None:
    if os.path.lexists(output):
        raise ClewError(f"{output} exists already.", "Name another file with -o, or update it with --revise.")


def describe_goal(goal: str, spec: Path | None) -> str:
    """The part of the prompt that says what the person wants."""
    is_piped = str(spec) == "-"
    text = _piped_text() if is_piped else _text_of(spec) if spec else ""
    if (lines := sources.line_count(text)) > sources.EXTRACT_LINES:
        cause = f"{'The input' if is_piped else spec} measures {lines:,} lines, more than one agent can plan from."
        raise ClewError(cause, "Plan it in parts, or name its file in the goal so that the plan reads it as `Sources`.")
    title = "The specification" + (". No file has it, so put all that matters in the plan" if is_piped else f", {spec}")
    return prompts.join(prompts.section(title, text), prompts.section("The goal", goal))


def _piped_text() -> str:
    text = printable(decode(sys.stdin.buffer.read(), "Standard input")[0]) if sys.stdin else ""
    if not text.strip():
        raise ClewError("Standard input is empty.", "Pipe the text in, as in: gh issue view 12 | clew plan --from -")
    return text


def _text_of(spec: Path) -> str:
    if not spec.exists():
        raise ClewError(f"There is no file {spec}.", "Give --from a text file.")
    if not (text := sources.read(spec, as_page=True) or "").strip():
        raise ClewError(f"{spec} has no text that can be read.", "Give --from a text file.")
    return text


def without_runners_sections(text: str, name: str) -> PlanFile:
    """Parse a draft without the sections that clew keeps, in which it could forge evidence or an approval."""
    plan = PlanFile.decode(text.encode(errors="replace"), name)
    dropped = {line for lines in plan.runner_lines for line in lines}
    kept = "".join(line for number, line in enumerate(plan.lines) if number not in dropped)
    return without_runners_sections(kept.rstrip() + "\n", name) if dropped else plan


def plan_in(reply: str) -> str:
    """The plan in a reply: between its tags, or in a fence, or from its first heading or box."""
    lines = [printable(line.rstrip("\r\n")) for line in split_lines(reply)]
    stripped = [line.strip() for line in lines]
    start = next((n for n, line in enumerate(lines) if _OPENS_A_PLAN.match(line)), len(lines))
    if "<plan>" in stripped:
        start = len(stripped) - stripped[::-1].index("<plan>")
    closed = "</plan>" in stripped[start:]
    end = stripped.index("</plan>", start) if closed else len(lines)
    first = next((n for n in range(start, end) if stripped[n]), start)
    above = next((n for n in reversed(range(start)) if stripped[n]), start)
    fence = next((n for n in (first, above) if n < end and _wraps_a_plan(stripped[n:end])), None)
    if fence is not None:
        start = fence + 1
        end = max((n for n in range(start, end) if re.fullmatch("`{3,}", lines[n].rstrip())), default=end)
    # Where nothing marks the plan's end, the agent's report may follow it.
    labels = LabelParser("taken") if closed or fence is not None else LabelParser("taken", "result", "summary")
    while end > start and _follows_the_plan(stripped[end - 1], labels):
        end -= 1
    return "\n".join(lines[start:end]).lstrip("\n") + "\n" if end > start else ""


def _follows_the_plan(line: str, labels: LabelParser) -> bool:
    """Whether it is blank or has one of these labels. A list item or a heading belongs to the plan."""
    return not line or bool(re.match(r"[*_]*[A-Z]", line) and labels.match(line))


def _wraps_a_plan(lines: list[str]) -> bool:
    """Whether these start with a fence around the plan, and not with a code block that is part of it."""
    if not (fence := re.fullmatch(r"`{3,}(markdown|md)?", lines[0])):
        return False
    inside = next(filter(None, lines[1:]), "")
    return bool(fence[1] or inside.startswith(("---", "- ")) or _OPENS_A_PLAN.match(inside))


def _describe(result: PlanDraft) -> str:
    lines = result.plan.lines
    shown = sorted(result.problems, key=lambda problem: not problem.fatal)[:_MAX_FINDINGS]
    return "\n".join(f"- At “{one_line(lines[each.line], 80)}”: {each.cause} {each.fix}" for each in shown)


def _save_aside(text: str) -> str:
    """Save text that has been paid for in a temporary file, and return its path."""
    descriptor, path = tempfile.mkstemp(prefix="clew-draft-", suffix=".md")
    with open(descriptor, "wb") as file:
        file.write(text.encode(errors="replace"))
    return path
