"""The report as markdown, short enough for the body of a pull request."""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from itertools import groupby
from typing import TypeVar

from clew.base import units
from clew.base.signals import TASK_COMPLETE
from clew.base.text import count, one_line, some, without_id
from clew.plan.spans import span
from clew.report.model import MEANINGS, BoxSummary, ChangeSummary, Decision, IterationSummary, PhaseSummary, PlanReport
from clew.report.prose import pieces

MAX_CHARACTERS = 60_000
"""GitHub allows 65,536 in the body of a pull request."""
_COLLAPSE_ABOVE = 25
_OUTPUT_LINES = 20
# GitHub acts on these even in escaped text: it notifies the person, closes the issue, or makes a link.
_AUTOLINKED = re.compile(
    r"(?<![a-z\d])@[\w/-]+|(?:\b[\w.-]+/[\w.-]+)?#\d+|GH-\d+|(?:https?://|www\.)[^\s`]*[\w/]", re.I
)
_Thing = TypeVar("_Thing")


def render(report: PlanReport, *, only_changes: bool = False) -> str:
    """The report as markdown. Its lists are shortened until it fits in MAX_CHARACTERS.

    With `only_changes` it leaves out the plan itself: its objective, its boxes and their checks, and its questions.
    """
    for most in (400, 100, 30, 10, 3, 1):
        blocks = [*_opening(report), *_changes(report, most)] if only_changes else _blocks(report, most)
        text = "\n\n".join(filter(None, blocks)) + "\n"
        if len(text) <= MAX_CHARACTERS:
            break
    return text


def _text(text: str, limit: int = 300, *, emphasis: bool = True) -> str:
    """Text as one line, escaped so that GitHub shows it as written. Only its code and its emphasis remain markup."""
    parts: list[str] = []
    for kind, group in groupby(pieces(one_line(text, limit)), key=lambda piece: piece.kind):
        texts = [piece.text for piece in group]
        if kind == "code":
            parts += map(span, texts)
        elif kind != "text":
            parts += ["**" if tag == "strong" else "*" for tag in texts if emphasis]
        else:
            prose = "".join(texts)
            while active := _AUTOLINKED.search(prose):
                parts += [_escaped(prose[: active.start()]), span(active[0])]
                prose = prose[active.end() :]  # GitHub starts matching again after a span.
            parts.append(_escaped(prose))
    line = ""
    for part in filter(None, parts):
        line += f" {part}" if line.endswith("`") and part.startswith("`") else part  # Keep backticks apart.
    return re.sub(r"^(\d+)([.)])(?!\S)", r"\1\\\2", re.sub(r"^(?=[#+=-])", r"\\", line))


def _bold(text: str, limit: int = 300) -> str:
    return f"**{_text(text, limit, emphasis=False)}**"


def _escaped(prose: str) -> str:
    return re.sub(r"[\\`*\[\]<>~$]|&(?=#?\w+;)|(?<![^\W_])_|_(?![^\W_])", r"\\\g<0>", prose)


def _fenced(text: str, language: str = "text") -> str:
    fence = "`" * max([3, *(len(ticks) + 1 for ticks in re.findall("`+", text))])
    return f"{fence}{language}\n{text}\n{fence}"


def _table(heads: Sequence[str], rows: Sequence[Sequence[str]]) -> str:
    lines = [heads, ["---"] * len(heads), *rows]
    return "\n".join("| " + " | ".join(cell.replace("|", "\\|") for cell in line) + " |" for line in lines)


def _first(things: Sequence[_Thing], most: int, show: Callable[[_Thing], str]) -> Iterator[str]:
    """The first `most` things, and a line that counts the rest."""
    yield from map(show, things[:most])
    yield from _more(len(things) - most)


def _more(number: int) -> list[str]:
    return [f"…and {number:,} more, in `clew report --json`."] if number > 0 else []


def _bullets(texts: Sequence[str], most: int) -> Iterator[str]:
    yield "\n".join(f"- {_text(text, 500)}" for text in texts[:most])
    yield from _more(len(texts) - most)


def _opening(report: PlanReport) -> Iterator[str]:
    yield f"# {_text(report.title)}"
    evidence = ", ".join(f"{number:,} {kind}" for kind, number in report.evidence.items() if number)
    waiting = [decision.id for decision in report.decisions if decision.id]
    waits = f" Waiting: {_text(some(waiting))}." if waiting else ""
    yield f"**{report.headline}.** {report.progress}{evidence and f': {evidence}'}.{waits}"


def _changes(report: PlanReport, most: int) -> Iterator[str]:
    if not report.changes:
        return
    yield "## What changed"
    yield "\n".join(_change(change, report.loop, min(most, 12)) for change in report.changes[:most])
    yield from _more(len(report.changes) - most)
    if report.dependencies:
        yield "New dependencies:"
        added = [f"{_code(one.name)} in {_code(one.file)}, by {one.action}" for one in report.dependencies]
        yield from _bullets(added, most)
    if report.read_first:
        yield "Read first:"
        yield from _bullets([f"{_code(one.file)}: {one.why}" for one in report.read_first], most)


def _change(change: ChangeSummary, loop: str | None, most: int) -> str:
    title = f"Round {change.iteration}" if loop else f"{change.action} {without_id(change.action, change.text)}"
    lines = [f"- {_bold(title.rstrip('.') + '.', 200)} {_text(change.summary, 500)}".rstrip()]
    lines += [f"  - Turned down: {_text(change.turned_down, 500)}"] if change.turned_down else []
    lines.append(f"  - Files: {some([_code(path) for path in change.files], most) or 'none'}")
    lines += [f"  - Decided: {_text(text, 500)}" for text in change.decisions[:most]]
    lines += [f"  - Proved by {some([_code(name) for name in change.tests], min(most, 5))}"] if change.tests else []
    return "\n".join(lines)


def _code(text: str) -> str:
    return span(one_line(text, 200))


def _blocks(report: PlanReport, most: int) -> Iterator[str]:
    yield from _opening(report)
    facts = {"Owner": report.owner, "Workstream": report.workstream, "Created": report.created}
    yield " · ".join([span(one_line(report.plan)), *(f"{name}: {_text(it)}" for name, it in facts.items() if it)])
    if report.objective:
        yield f"> {_text(report.objective, 600)}"
    yield from _changes(report, most)
    yield "## Remaining risk"
    yield from _bullets(report.risks or ["Its history shows none."], 10)
    if report.criteria:
        yield "## Success criteria"
        yield from _items("Criterion", report.criteria, most)
    if report.phases:
        yield "## Evidence"
        long = sum(len(phase.actions) for phase in report.phases) > _COLLAPSE_ABOVE
        yield from _first(report.phases, most, lambda phase: _phase(phase, most, long))
    if used := [f"**{kind}**: {MEANINGS[kind]}." for kind, number in report.evidence.items() if number]:
        yield " ".join(used)
    if report.gates:
        yield "Gates: " + ", ".join(span(one_line(gate, 200)) for gate in report.gates[:10]) + "."
    if report.inspection == "passed":
        yield "A separate agent has inspected the work as a whole, and passed it."
    yield from _tests(report, most)
    yield from _refusals(report, min(most, 10))
    if report.follow_ups:
        yield "## Follow-ups"
        yield from _bullets(report.follow_ups, min(most, 30))
    if report.iteration:
        yield "## Time and cost"
        yield _spent(report)
        yield from _bullets(report.cost_by_model, min(most, 30))
    yield from _next_decision(report, min(most, 10))


def _next_decision(report: PlanReport, most: int) -> Iterator[str]:
    """It comes last, where a terminal leaves it on the screen."""
    yield "## Next decision"
    yield from _first(report.decisions, most, _decision)
    commands = [decision.command for decision in report.decisions]
    if report.go_on and not any(command and command.startswith(report.go_on) for command in commands[-1:]):
        yield from ("Then, to go on:", _fenced(report.go_on, "sh"))
    elif report.ship and report.signal == TASK_COMPLETE and report.ship not in commands:
        yield from ("For a branch with the work and none of clew's bookkeeping:", _fenced(report.ship, "sh"))


def _refusals(report: PlanReport, most: int) -> Iterator[str]:
    fixed, left = ([step for step in report.refused[::-1] if step.fixed is wanted] for wanted in (True, False))
    if left:
        yield "## Attempts refused"
        yield from _first(left, most, _refusal)
    if fixed:
        yield f"<details><summary>{count(len(fixed), 'refused attempt')}, fixed since</summary>"
        yield from _first(fixed, most, lambda step: _refusal(replace(step, output="")))
        yield "</details>"


def _tests(report: PlanReport, most: int) -> Iterator[str]:
    if report.suite:
        yield f"Suite: {span(one_line(report.suite, 200))}."
    if report.test_lists:
        yield "## Tests"
    for heading, names in report.test_lists.items():
        yield f"{heading}:"
        yield from _bullets([span(one_line(name, 200)) for name in names], min(most, 30))


def _decision(decision: Decision) -> str:
    about = f"{decision.id} {without_id(decision.id, decision.text)}" if decision.id else decision.text
    title = _bold(about.rstrip("."))
    command = f"\n\n{_fenced(decision.command, 'sh')}" if decision.command else ""
    diff = f"\n\n{_fenced(decision.diff[:4_000], 'diff')}" if decision.diff else ""
    return f"{title}\n\n{_text(decision.question, 700)}{diff}{command}"


def _phase(phase: PhaseSummary, most: int, collapsed: bool) -> str:
    blocks = list(_items("Action", phase.actions, most)) if phase.actions else []
    if collapsed and blocks:
        blocks = [f"<details><summary>{phase.done:,} of {phase.total:,} done</summary>", *blocks, "</details>"]
    state = "" if phase.actions else f" ({phase.state})"
    return "\n\n".join(filter(None, [f"### {_text(phase.title)}{state}", _text(phase.outcome), *blocks]))


def _items(noun: str, items: Sequence[BoxSummary], most: int) -> Iterator[str]:
    # When there is no room for all, those that need a look come before those that are proven or not begun.
    kept = sorted(items, key=lambda item: (item.state != "blocked", item.evidence != "claimed", item.state != "done"))
    wanted = {id(item) for item in kept[:most]}
    rows = [
        (_text(item.id), _text(without_id(item.id, item.text), 160), _evidence_cell(item), _check_cell(item))
        for item in items
        if id(item) in wanted
    ]
    yield _table(("Id", noun, "Evidence", "Check"), rows)
    yield from _more(len(items) - most)


def _check_cell(item: BoxSummary) -> str:
    tests = [span(one_line(name, 150)) for name in item.tests[:3]] if item.proved_by else []
    return some([_text(check, 160) for check in [*item.checks, *tests]], 6)


def _evidence_cell(item: BoxSummary) -> str:
    if item.state != "done":
        return f"skipped: {_text(item.skip, 80)}" if item.skip else f"_{item.state}_"
    if item.proved_by:
        return f"{item.evidence} by {item.proved_by}"
    return "**claimed**" if item.evidence == "claimed" else item.standing


def _refusal(step: IterationSummary) -> str:
    what = _text(f"{step.action} {without_id(step.action, step.text)}", 160)
    line = f"**Iteration {step.number}, {_text(step.result)}**: {what} (attempt {step.attempt}). {_text(step.note)}"
    if not step.output.strip():
        return line
    output = "\n".join(step.output.strip("\n").split("\n")[-_OUTPUT_LINES:])[-1_500:]
    return f"{line}\n\n<details><summary>Output</summary>\n\n{_fenced(output)}\n\n</details>"


def _spent(report: PlanReport) -> str:
    usage = report.usage
    refused = f" ({len(report.refused):,} refused)" if report.refused else ""
    cost = "no cost reported" if usage.cost_usd is None else units.dollars(usage.cost_usd)
    tokens = f"{units.tokens(usage.input_tokens)} tokens in, {units.tokens(usage.output_tokens)} out"
    took = f" in {units.duration(report.seconds)}" if report.iterations else ""
    spent = f"{tokens}; {cost}" if usage.tokens else cost
    return f"{count(report.iteration, 'round' if report.loop else 'iteration')}{refused}{took}; {spent}."
