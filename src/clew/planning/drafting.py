"""Asking for a plan, and sending its faults back until it has none."""

import os
import re
import tempfile
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from clew import agents, config, sources
from clew.errors import BLOCKED, ClewError
from clew.files import write_atomic
from clew.plan import Plan, Problem
from clew.planning import prompts
from clew.planning.project import Project
from clew.planning.review import findings
from clew.secrets import mask
from clew.text import count, one_line, printable, split_lines
from clew.usage import Usage
from clew.workspace.scratch import reading_copy

MAX_CORRECTIONS = 3
_MAX_FINDINGS = 30
_OPENS_A_PLAN = re.compile(r"#+ |(?:[-*]|\d+\.) \[.\] ")


class Draft(NamedTuple):
    plan: Plan
    problems: list[Problem]
    """What the agent did not mend."""


@dataclass
class Planner:
    project: Project
    agent: agents.Agent
    model: str | None = None
    timeout: float = 1800
    tell: Callable[[str], None] = print
    usage: Usage = field(default_factory=Usage)

    @classmethod
    def here(cls, name: str | None, command: str | None, model: str | None, tell: Callable[[str], None]) -> "Planner":
        project = Project(Path.cwd())
        settings = config.load(project.root)
        # The configured model is for the configured agent.
        usual = command is None and (name is None or settings.agent in (None, name))
        agent = agents.choose(name, command, settings)
        return cls(project, agent, model or (settings.model if usual else None), settings.timeout or cls.timeout, tell)

    def converse(self, brief: str, name: str, judge: Callable[[str, str], Draft]) -> Draft:
        """The best of a few drafts. `judge` reads one, given the whole reply too, or raises to say what is wrong."""
        opening = prompts.join(prompts.FORMAT, prompts.section("Measured sizes", self.project.sizes()), brief)
        drafts: list[Draft] = []
        text, faults = "", ""
        with reading_copy(self.project.root, self.project.files, self.project.repo) as folder:
            for _ in range(1 + MAX_CORRECTIONS):
                earlier = [prompts.AGAIN, prompts.section("Draft", text), prompts.section("Findings", faults)]
                try:
                    reply = self._ask(prompts.join(opening, *(earlier if faults else ()), prompts.ANSWER), folder)
                except ClewError as error:
                    if not drafts:
                        raise
                    self.tell(f"{error.cause} Its earlier draft stands.")
                    break
                before, text = text, plan_in(reply)
                try:
                    drafts.append(judge(text, reply))
                    faults = _describe(drafts[-1])
                except ClewError as error:
                    faults = f"- {one_line(str(error), 2_000)}"
                if not faults or (text and text == before):
                    break
                self.tell(f"The draft has {count(len(faults.splitlines()), 'fault')}. {one_line(faults[2:], 160)}")
        if not drafts:
            cause = f"The agent gave no usable draft of {name}. {one_line(faults[2:])}"
            raise ClewError(cause, f"Its last reply is in {_keep(reply)}", exit_code=BLOCKED)
        return min(reversed(drafts), key=lambda each: (sum(p.fatal for p in each.problems), len(each.problems)))

    def _ask(self, prompt: str, folder: Path) -> str:
        self.tell(f"Asking {self.agent.label}, in a copy of {self.project.root}.")
        reply = agents.ask(
            *(self.agent, mask(prompt)),
            role="plan",
            cwd=folder,
            access="read",
            model=self.model,
            timeout=self.timeout,
            on_activity=lambda activity: self.tell(f"  {activity.text}") if self.agent.name in agents.NAMES else None,
        )
        self.usage = self.usage.plus(reply.usage)
        return reply.text


def draft(planner: Planner, goal: str, spec: Path | None, output: Path) -> Draft:
    _refuse_to_overwrite(output)

    def judge(text: str, _: str) -> Draft:
        plan = without_runners_sections(text, str(output))
        if ticked := [box for box in plan.outline.boxes if box.done]:
            for box in ticked:  # Only the runner may say that work is done.
                plan.reopen(box)
            plan = Plan.decode(plan.encode(), plan.name)
        return Draft(plan, findings(plan, planner.project))

    result = planner.converse(request(goal, spec), str(output), judge)
    data = result.plan.encode()
    try:
        _refuse_to_overwrite(output)
        write_atomic(output, data)
    except ClewError as error:  # The draft has been paid for.
        raise ClewError(f"{error.cause}\nThe draft is in {_keep(data.decode())}", error.fix) from None
    return result


def _refuse_to_overwrite(output: Path) -> None:
    if os.path.lexists(output):
        raise ClewError(f"{output} exists already.", "Name another file with -o, or update it with --revise.")


def request(goal: str, spec: Path | None) -> str:
    text = ""
    if spec:
        if not spec.exists():
            raise ClewError(f"There is no file {spec}.", "Give --from a text file.")
        if (text := sources.read(spec) or "").strip() == "":
            raise ClewError(f"{spec} has no text that can be read.", "Give --from a text file.")
        if (lines := sources.weigh(text)) > sources.EXTRACT_LINES:
            cause = f"{spec} measures {lines:,} lines, which is more than one agent can plan from."
            raise ClewError(cause, "Plan it in parts, or name it in the goal so that the plan reads it as `Sources`.")
    return prompts.join(prompts.section(f"The specification, {spec}", text), prompts.section("The goal", goal))


def without_runners_sections(text: str, name: str) -> Plan:
    """In those, a draft could forge evidence or an approval."""
    plan = Plan.decode(text.encode(errors="replace"), name)
    theirs = {line for lines in plan.runner_lines for line in lines}
    kept = "".join(line for number, line in enumerate(plan.lines) if number not in theirs)
    return without_runners_sections(kept.rstrip() + "\n", name) if theirs else plan


def plan_in(reply: str) -> str:
    """The plan in a reply: between its tags, or in a fence, or from its first heading or box."""
    lines = [printable(line.rstrip("\r\n")) for line in split_lines(reply)]
    marks = [line.strip() for line in lines]
    start = next((n for n, line in enumerate(lines) if _OPENS_A_PLAN.match(line)), len(lines))
    if "<plan>" in marks:
        start = len(marks) - marks[::-1].index("<plan>")
    closed = "</plan>" in marks[start:]
    end = marks.index("</plan>", start) if closed else len(lines)
    first = next((n for n in range(start, end) if marks[n]), start)
    above = next((n for n in reversed(range(start)) if marks[n]), start)
    fence = next((n for n in (first, above) if n < end and _wraps_a_plan(marks[n:end])), None)
    if fence is not None:
        start = fence + 1
        end = max((n for n in range(start, end) if re.fullmatch("`{3,}", lines[n].rstrip())), default=end)
    # Where nothing marks the plan's end, the agent's report may follow it.
    last_words = "Taken" if closed or fence is not None else "Result|Summary|Taken"
    while end > start and re.fullmatch(rf"(?:(?:{last_words}):.*)?", marks[end - 1]):
        end -= 1
    return "\n".join(lines[start:end]).lstrip("\n") + "\n" if end > start else ""


def _wraps_a_plan(lines: list[str]) -> bool:
    """Whether these start with a fence around the plan, and not with a code block that is part of it."""
    if not (fence := re.fullmatch(r"`{3,}(markdown|md)?", lines[0])):
        return False
    inside = next(filter(None, lines[1:]), "")
    return bool(fence[1] or inside.startswith(("---", "- ")) or _OPENS_A_PLAN.match(inside))


def _describe(result: Draft) -> str:
    lines = result.plan.lines
    shown = sorted(result.problems, key=lambda problem: not problem.fatal)[:_MAX_FINDINGS]
    return "\n".join(f"- At “{one_line(lines[each.line], 80)}”: {each.cause} {each.fix}" for each in shown)


def _keep(text: str) -> str:
    descriptor, path = tempfile.mkstemp(prefix="clew-draft-", suffix=".md")
    with open(descriptor, "wb") as file:
        file.write(text.encode(errors="replace"))
    return path
