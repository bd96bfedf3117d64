"""The report as markdown, short enough for the body of a pull request."""

import re
from collections.abc import Callable, Iterator, Sequence
from typing import TypeVar

from clew.base import units
from clew.base.text import count, one_line, some
from clew.plan.spans import span
from clew.report.model import BY_A_PERSON, MEANINGS, BoxSummary, Decision, IterationSummary, PhaseSummary, PlanReport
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


def render(report: PlanReport) -> str:
    """The report as markdown. Its lists are shortened until it fits in MAX_CHARACTERS."""
    for most in (400, 100, 30, 10, 3, 1):
        text = "\n\n".join(_blocks(report, most)) + "\n"
        if len(text) <= MAX_CHARACTERS:
            break
    return text


def _text(text: str, limit: int = 300) -> str:
    """Text as one line, escaped so that GitHub shows it as written. Only its code spans remain markup."""
    parts = []
    for prose, code in pieces(one_line(text, limit)):
        while active := _AUTOLINKED.search(prose):
            parts += [_escaped(prose[: active.start()]), span(active[0])]
            prose = prose[active.end() :]  # GitHub starts matching again after a span.
        parts += [_escaped(prose), span(code) if code else ""]
    line = ""
    for part in filter(None, parts):
        line += f" {part}" if line.endswith("`") and part.startswith("`") else part  # Keep backticks apart.
    return re.sub(r"^(\d+)([.)])(?!\S)", r"\1\\\2", re.sub(r"^(?=[#+=-])", r"\\", line))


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


def _blocks(report: PlanReport, most: int) -> Iterator[str]:
    yield f"# {_text(report.title)}"
    evidence = ", ".join(f"{number:,} {kind}" for kind, number in report.evidence.items() if number)
    yield f"**{report.headline}.** {report.done:,} of {report.total:,} done" + (f": {evidence}." if evidence else ".")
    facts = {"Owner": report.owner, "Workstream": report.workstream, "Created": report.created}
    yield " · ".join([span(one_line(report.plan)), *(f"{name}: {_text(it)}" for name, it in facts.items() if it)])
    if report.objective:
        yield f"> {_text(report.objective, 600)}"
    yield "## Next decision"
    yield from _first(report.decisions, min(most, 10), _decision)
    yield "## Remaining risk"
    yield from _bullets(report.risks or ["The plan and its history show none."], 10)
    if report.criteria:
        yield "## Success criteria"
        yield from _items("Criterion", report.criteria, most)
    if report.phases:
        yield "## What was done"
        long = sum(len(phase.actions) for phase in report.phases) > _COLLAPSE_ABOVE
        yield from _first(report.phases, most, lambda phase: _phase(phase, most, long))
    if used := [f"**{kind}**: {MEANINGS[kind]}." for kind, number in report.evidence.items() if number]:
        yield " ".join(used)
    if report.gates:
        yield "Gates: " + ", ".join(span(one_line(gate, 200)) for gate in report.gates[:10]) + "."
    if report.inspection == "passed":
        yield "A separate agent has inspected the work as a whole, and passed it."
    yield from _tests(report, most)
    if report.refused:
        yield "## Attempts refused"
        yield from _first(report.refused[::-1], min(most, 10), _refusal)
    if report.follow_ups:
        yield "## Follow-ups"
        yield from _bullets(report.follow_ups, min(most, 30))
    if report.iteration:
        yield "## Time and cost"
        yield _spent(report)
        yield from _bullets(report.cost_by_model, min(most, 30))


def _tests(report: PlanReport, most: int) -> Iterator[str]:
    if report.suite:
        yield f"Suite: {span(one_line(report.suite, 200))}."
    if report.test_lists:
        yield "## Tests"
    for heading, names in report.test_lists.items():
        yield f"{heading}:"
        yield from _bullets([span(one_line(name, 200)) for name in names], min(most, 30))


def _decision(decision: Decision) -> str:
    title = _text(f"{decision.id or ''} {decision.text}".rstrip("."))
    command = f"\n\n{_fenced(decision.command, 'sh')}" if decision.command else ""
    diff = f"\n\n{_fenced(decision.diff[:4_000], 'diff')}" if decision.diff else ""
    return f"**{title}**\n\n{_text(decision.question, 700)}{diff}{command}"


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
        (_text(item.id), _text(item.text, 160), _evidence_cell(item), _check_cell(item))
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
    return "**claimed**" if item.evidence == "claimed" else item.evidence or BY_A_PERSON


def _refusal(step: IterationSummary) -> str:
    what = _text(f"{step.action} {step.text}", 160)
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
    return f"{count(report.iteration, 'iteration')}{refused}{took}; {spent}."
