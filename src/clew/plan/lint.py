"""What is wrong or risky in a plan, judged from its text alone."""

import re
from collections.abc import Iterator

from clew.plan.blocks import BOX_LINE
from clew.plan.document import Plan
from clew.plan.inline import span, without_spans
from clew.plan.model import Box, Phase, Problem
from clew.text import one_line

MAX_PHASES = 10
_AGENTS = ("claude", "codex", "gemini", "opencode")
_ALMOST_A_BOX = re.compile(
    r"\s*(?:[-*+]\s*\[\s*[xX]?\s*\](?![(\[:])|\[[ xX]\]\s|[•–]\s*\[[ xX]\]|[-*+]\s+\[[^\w\s]\]\s)"
)
_VAGUE = re.compile(
    r"(?:it |this |everything |all )?(?:all )?(?:should |must )?(?:works?|looks? (?:good|right|fine|ok)|is (?:done|good"
    r"|correct|complete|fine)|done|ok|good|correct|complete|manual(?:ly)?|tbd|todo|n/a|check(?: it)?|test(?: it)?)"
    r"(?: (?:well|correctly|properly|fine|as expected))?",
    re.I,
)
_TEMPLATE = re.compile(r"^\[[^\]]{3,}\]$|^<[^>]+>$|\{\{.*\}\}|\bTBD\b|^TODO\W*$|^\.\.\.$|^…$|\[[A-Z][A-Z _]{5,}[:\]]")
_RISKY_WORDS = re.compile(
    r"^\W*(?:[A-Z]+-?\d+\W+)?(?:publish|deploy|release (?:v?\d|to|the)|pay|purchase|refund|charge|ship to)\b"
    r"|\b(?:and|then) (?:publish|deploy|pay)\b|\bpush to (?:prod|main|master|origin)|\bsend\b.*\b(?:customers|users)\b"
    r"|^\W*(?:delete|drop|destroy|wipe|purge|truncate)\b.*\b(?:database|table|bucket|account|prod\w*|cluster|backup"
    r"|branch|repositor|record|user|customer|volume|data)",
    re.I,
)
_RISKY_COMMANDS = re.compile(
    r"\bgit push\b|\b(?:npm|pnpm|yarn|cargo|poetry|uv|hatch) publish\b|\btwine upload\b|\bdocker push\b|\bgh release\b"
    r"|\b(?:kubectl|terraform|pulumi|helm) (?:apply|delete|destroy|up|install|upgrade)\b|\bdeploy\b"
    r"|\brm -\w*r\w* +[/~]|\bdrop (?:table|database)\b|\bs3 (?:rm|rb)\b",
    re.I,
)


def lint(plan: Plan) -> list[Problem]:
    """In the order of the file. A fatal one stops a run before it starts."""
    found = [*plan.outline.problems, *_hidden_boxes(plan), *_whole_plan(plan)]
    for phase in plan.outline.phases:
        found += _checks(phase)
    for box in plan.outline.boxes:
        if box.open and box.item is None:
            found += [*_box(box), *_checks(box)]
    return sorted(found)


def _hidden_boxes(plan: Plan) -> Iterator[Problem]:
    boxes = {box.line for box in plan.outline.boxes}
    for block in (inner for outer in plan.blocks for inner in outer.walk()):
        shown = block.kind == "paragraph" or (block.kind == "html" and not block.text.lstrip().startswith("<!--"))
        for line in range(block.start, block.end) if shown or (block.kind == "code" and not block.markup) else ():
            if line not in boxes and BOX_LINE.match(plan.lines[line]):
                fix = "Put a blank line after the HTML tag." if block.kind == "html" else "Indent it less."
                yield Problem(line, "Markdown reads this line as text, so it is not an action.", fix)
            elif line not in boxes and _ALMOST_A_BOX.match(plan.lines[line]):
                yield Problem(line, "This is not quite a box, so it is not an action.", "Write it as `- [ ] Do this`.")


def _whole_plan(plan: Plan) -> Iterator[Problem]:
    outline = plan.outline
    for number, text in enumerate(plan.lines):
        if text.startswith("<<<<<<< ") and any(later.startswith(">>>>>>> ") for later in plan.lines[number:]):
            fenced = any(block.kind == "code" and block.start < number < block.end for block in plan.blocks)
            if not fenced:
                yield Problem(number, "The plan has an unresolved merge conflict.", "Resolve it.", fatal=True)
    if len(outline.phases) > MAX_PHASES:
        cause = f"The plan has {len(outline.phases)} phases, and more than {MAX_PHASES} are hard to keep coherent."
        yield Problem(outline.phases[MAX_PHASES].line, cause, "Split it into several plans.")
    if _TEMPLATE.search(outline.objective):
        line = next((n for n, text in enumerate(plan.lines) if text.strip() == outline.objective.split("\n")[0]), 0)
        yield Problem(line, "The objective is still template text.", "Say what the job is for.")
    if looped := _waits_for_itself(outline.phases):
        line = looped.fields.lines.get("needs", looped.line)
        yield Problem(line, f"{looped.label} waits for itself through `Needs`.", "Break the circle.", fatal=True)
    for fields in (outline.fields, *(part.fields for part in plan.keyed.values())):
        if fields.agent and fields.agent not in _AGENTS:
            cause = f"clew knows no agent called {span(fields.agent)}, so this line has no effect."
            yield Problem(fields.lines["agent"], cause, f"Use one of {', '.join(_AGENTS)}.")


def _waits_for_itself(phases: list[Phase]) -> Phase | None:
    from graphlib import CycleError, TopologicalSorter

    try:
        TopologicalSorter({phase: phase.needs for phase in phases}).prepare()
    except CycleError as error:
        circle: list[Phase] = error.args[1]
        return next(phase for phase in circle if phase.fields.needs)
    return None


def _box(box: Box) -> Iterator[Problem]:
    if not box.text or _TEMPLATE.search(without_spans(box.text).strip()):
        yield Problem(box.line, "This box is blank or still template text.", "Say what is to be done, or delete it.")
    if "{item}" in box.text and not any(each.fields.for_each for each in (box, *box.ancestors)):
        yield Problem(box.line, "Nothing fills in `{item}` here.", "Add a `For each` glob under the box.")
    if box.fields.for_each and (own := [child for child in box.children if child.item is None]):
        cause = "A box under `For each` is done once, and not for each file."
        yield Problem(own[0].line, cause, "Make it a plain bullet, or give it a `For each` of its own beside this one.")
    approved = any(each.fields.approval is not None for each in (box, *box.ancestors))
    approved = approved or (box.phase is not None and box.phase.fields.approval is not None)
    if box.phase and not approved and (_RISKY_WORDS.search(box.text) or _RISKY_COMMANDS.search(box.fields.run or "")):
        cause = f"“{one_line(box.text, 50)}” may publish, pay, deploy or delete with nobody watching."
        yield Problem(box.line, cause, "Add `Approval: required` under it, or `Approval: no` if it is harmless.")


def _checks(part: Box | Phase) -> Iterator[Problem]:
    line = part.fields.lines.get("checks", part.line)
    for check in part.fields.checks:
        if check.kind == "prose" and (_VAGUE.fullmatch(check.text.strip(" .!")) or _TEMPLATE.search(check.text)):
            cause = f"“{one_line(check.text, 50)}” does not say how to tell that the work is done."
            yield Problem(line, cause, "Give a command in backticks, or something that a reviewer can observe.")
        elif check.kind == "prose" and re.match(r"`|(?:pytest|npm|make|cargo|go test|test -|grep|\./)", check.text):
            cause = "This check goes to the reviewer and is not run, because it is not wholly a code span."
            yield Problem(line, cause, "To run it, leave only the command, in backticks.")
        elif check.kind == "command" and re.fullmatch(r"true|:|exit 0|echo [^|&;>]*|.*\|\| *true", check.text):
            yield Problem(line, f"{span(check.text)} cannot fail, so it proves nothing.", "Check the result itself.")
        elif check.kind == "command" and re.search(r"^\s*! .*\n", check.text, re.M):
            cause = "In a script of several lines, the shell goes on after a `!` line that fails."
            yield Problem(line, cause, "Give that line a `Verify` of its own.")
