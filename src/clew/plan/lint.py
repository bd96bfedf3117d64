"""What is wrong or risky in a plan, judged from its text alone."""

import re
from collections.abc import Iterator, Sequence
from itertools import groupby

from clew.base import ladder
from clew.base.markdown import BOX_LINE, Block
from clew.base.named_agents import BUILT_IN
from clew.base.text import one_line
from clew.plan import field_typos, wording
from clew.plan.document import PlanFile
from clew.plan.fields import FIELDS, Fields, split_field, texts_of
from clew.plan.items import PLACEHOLDER
from clew.plan.model import Box, Phase, Problem
from clew.plan.spans import span, without_spans

MAX_PHASES = 10
_MAX_ALIKE = 5
_ALMOST_A_BOX = re.compile(
    r"[\s>]*+(?:(?:[-*+•–]|\d+[.)])\s*+(?:\*\*[\w.-]+\*\* )?"
    r"(?:\[\s*+(?:[xXх✓✔?!>]\s*+)?\](?![(\[:])|[☐☑☒])|\[[ xX]\]\s)"
)
_ALWAYS_PASSES = re.compile(
    r"""(?:\|\| ?echo [^|&;\n]*|(?:\|\||;) ?(?:true|:))\Z"""
    r"""|sh -\w*c (["']).*(?:[^|]\| ?(?:tail|tee|head)|; ?echo)\b[^|&;]*\1\Z"""
)
_FIELD_MID_LINE = re.compile(r"\S[\s(]\W{0,3}(?:(?:Verify|Gate|Protect|For each)\W{0,2}:\W{0,2} `|Approval: required)")


def lint(plan: PlanFile, agents: Sequence[str] = BUILT_IN) -> list[Problem]:
    """Every problem in a plan that may name these agents, in the order of the file. A fatal one stops a run."""
    found = [*plan.outline.problems, *_read_as_text(plan), *_merge_conflict(plan), *_whole_plan(plan)]
    found += _names_without_backticks(plan, agents)
    for fields in (plan.outline.fields, *(part.fields for part in plan.keyed.values())):
        found += [*_gates(fields), *_agent_and_model(fields, agents)]
    for phase in plan.outline.phases:
        found += [*_phase(phase), *_checks(phase)]
    for box in plan.outline.boxes:
        if box.open and box.item is None:
            found += [*_box(box), *_risk(box), *_checks(box)]
    return sorted(_without_repeats(found))


def _without_repeats(problems: list[Problem]) -> Iterator[Problem]:
    for _, group in groupby(sorted(dict.fromkeys(problems), key=lambda p: (p.cause, p.line)), key=lambda p: p.cause):
        alike = list(group)
        if len(alike) > _MAX_ALIKE:
            yield alike[0]._replace(fix=f"{alike[0].fix} The same goes for {len(alike) - 1:,} later lines.")
        else:
            yield from alike


def _read_as_text(plan: PlanFile) -> Iterator[Problem]:
    """Boxes and fields that markdown reads as text, although their author did not put them in a fence or comment."""
    boxes = {box.line for box in plan.outline.boxes}
    for block in (inner for outer in plan.blocks for inner in outer.walk()):
        if block.kind == "code" and block.markup:
            yield from _boxes_in_open_fence(block)
        elif block.kind in ("paragraph", "table", "code", "html") and not block.text.lstrip().startswith("<!--"):
            fix = "Put a blank line after the HTML tag." if block.kind == "html" else "Indent it less."
            for line in (number for number in range(block.start, block.end) if number not in boxes):
                text = plan.lines[line]
                if BOX_LINE.match(text):
                    yield Problem(line, "Markdown reads this line as text, so it is not an action.", fix)
                elif block.kind != "code" and _ALMOST_A_BOX.match(text):
                    yield Problem(line, "This is not quite a box, so it is not an action.", _box_advice(text))
                elif block.kind == "paragraph" and re.match(r"#{2,6}[^\W\d]", text):
                    yield Problem(line, "Markdown reads this line as text, so it is not a heading.", "Add a space.")
                elif block.kind in ("code", "html") and "`" in text and (split_field(text) or "_")[0] in FIELDS:
                    yield Problem(line, "Markdown reads this line as text, so it is not a field.", fix)


def _box_advice(line: str) -> str:
    """A line with an unusual space looks just like a good one."""
    if space := re.search(r"[^\S \t]", line.partition("[")[0]):
        return f"Column {space.start() + 1} has the space U+{ord(space[0]):04X}. Type an ordinary one there."
    return "Write it as `- [ ] Do this`."


def _boxes_in_open_fence(fence: Block) -> Iterator[Problem]:
    """A fence that is left open is closed by the end of the next one, and the boxes between them become text."""
    lines = [line.strip() for line in fence.text.split("\n")]
    opening = next((n for n, line in enumerate(lines) if line.startswith(fence.markup) and line.strip("`~")), 0)
    box = next((n for n in range(opening) if BOX_LINE.match(lines[n])), None)
    if box is not None and fence.language not in ("markdown", "md"):
        cause = "This code fence is still open where the next one starts, and hides the box on line"
        yield Problem(fence.start, f"{cause} {fence.start + box + 2}.", f"Close it with {fence.markup}")


def _merge_conflict(plan: PlanFile) -> Iterator[Problem]:
    fences = (block for outer in plan.blocks for block in outer.walk() if block.kind == "code")
    fenced = {line for block in fences for line in range(block.start, block.end)}
    start = next((n for n, text in enumerate(plan.lines) if text.startswith("<<<<<<< ") and n not in fenced), None)
    if start is not None and any(later.startswith(">>>>>>> ") for later in plan.lines[start:]):
        yield Problem(start, "The plan has an unresolved merge conflict.", "Resolve it.", fatal=True)


def _whole_plan(plan: PlanFile) -> Iterator[Problem]:
    outline = plan.outline
    left = [phase for phase in outline.phases if not phase.boxes or any(box.open for box in phase.walk())]
    if len(left) > MAX_PHASES:
        cause = f"The plan has {len(left)} phases to do, and more than {MAX_PHASES} are hard to keep coherent."
        yield Problem(left[MAX_PHASES].line, cause, "Split it into several plans.")
    if wording.is_template(outline.objective):
        first = outline.objective.partition("\n")[0].strip()
        line = next((n for n, text in enumerate(plan.lines) if text.strip() == first), 0)
        yield Problem(line, "The objective is still template text.", "Say what the job is for.")
    if looped := _waits_for_itself(outline.phases):
        line = looped.fields.lines.get("needs", looped.line)
        yield Problem(line, f"{looped.label} waits for itself through `Needs`.", "Break the circle.", fatal=True)


def _agent_and_model(fields: Fields, known: Sequence[str]) -> Iterator[Problem]:
    agents, models = ladder.rungs(fields.agent), ladder.rungs(fields.model)
    for agent in (agent for agent in agents if agent not in known):
        cause = f"clew knows no agent called {span(one_line(agent, 50))}, so this line has no effect."
        yield Problem(fields.lines["agent"], cause, f"Use one of {', '.join(known)}, or name it in the settings.")
    for model in (model for model in models if re.fullmatch(r"[A-Z][a-z]\w*", model)):
        cause = f"The agent will be asked to use a model called {span(one_line(model, 50))}."
        yield Problem(fields.lines["model"], cause, "If that is a name in your code, reword the line.")
    if models and len(set(agents[len(models) - 1 :])) > 1:
        cause = f"The last model repeats, so several agents will be asked for {span(one_line(models[-1], 50))}."
        yield Problem(fields.lines["model"], cause, "List a model for each agent.")


def _names_without_backticks(plan: PlanFile, known: Sequence[str]) -> Iterator[Problem]:
    """The plan's reader warns of this for a built-in agent, but does not know the names in the settings."""
    if not (named := set(known) - set(BUILT_IN)):
        return
    for block in (inner for outer in plan.blocks for inner in outer.walk() if inner.kind == "paragraph"):
        for line, text in enumerate(block.text.split("\n"), block.start):
            name, value = split_field(text) or ("", "")
            if name == "agent" and re.split(r"[\s,]", value.lower())[0].rstrip(".") in named:
                yield Problem(line, *field_typos.read_as_prose(name))


def _gates(fields: Fields) -> Iterator[Problem]:
    for gate in fields.gates:
        yield from _hides_failure(fields.lines["gates"], gate)
    if fields.suite:
        yield from _hides_failure(fields.lines["suite"], fields.suite)
    if any(PLACEHOLDER.search(measure.command) for measure in fields.measures) and fields.for_each:
        cause = "A measure is taken of the whole list, so nothing fills in its placeholder."
        yield Problem(fields.lines["measures"], cause, "Measure all of the files with one command.")


def _hides_failure(line: int, command: str) -> Iterator[Problem]:
    """Warn of a command that always passes. A final `| tail` or `; echo` is not one: `checks.shell_status` fixes it."""
    if _ALWAYS_PASSES.search(command[-1_000:]) and "exit 1" not in command:
        cause = f"{span(one_line(command, 50))} passes even when what it runs fails."
        yield Problem(line, cause, "End it with the command that decides.")


def _waits_for_itself(phases: list[Phase]) -> Phase | None:
    from graphlib import CycleError, TopologicalSorter

    try:
        TopologicalSorter({phase: phase.needs for phase in phases}).prepare()
    except CycleError as error:
        circle: list[Phase] = error.args[1]
        return next(phase for phase in circle if phase.fields.needs)
    return None


def _phase(phase: Phase) -> Iterator[Problem]:
    fields = phase.fields
    if fields.context in ("extract", "map-reduce") and not fields.sources:
        yield Problem(fields.lines["context"], "`Context` has nothing to read.", "Give the phase a `Sources` glob.")
    if fields.outcome and wording.is_template(fields.outcome):
        yield Problem(fields.lines["outcome"], "The outcome is still template text.", "Say what the phase yields.")
    scheduled = fields.approval is None and any(box.open and not box.fields.approval for box in phase.walk())
    if scheduled and wording.is_not_for_agents(phase.title):
        cause = f"The boxes under “{one_line(phase.title, 50)}” will be given to an agent like any others."
        yield Problem(phase.line, cause, "If they are not for it, add `Skip: why` or `Approval: required` here.")


def _box(box: Box) -> Iterator[Problem]:
    fields = box.fields
    if not box.text or wording.is_template(box.text):
        yield Problem(box.line, "This box is blank or still template text.", "Say what is to be done, or delete it.")
    if _FIELD_MID_LINE.search(box.text):
        yield Problem(box.line, "A field on the box's own line is read as prose.", "Put it in a bullet under the box.")
    used = "{item}" in without_spans(box.text) or any(re.search(r"(?<!\$)\{item\}", text) for text in _commands(box))
    if used and not fields.for_each:
        yield Problem(box.line, "Nothing fills in `{item}` here.", "Add a `For each` glob under the box.")
    if fields.batch and not fields.for_each:
        yield Problem(fields.lines["batch"], "`Batch` has no effect without `For each`.", "Add one, or use `Unit`.")
    if fields.for_each and (own := [child for child in box.children if child.item is None]):
        cause = "A box under `For each` is done once, and not for each file."
        yield Problem(own[0].line, cause, "Make it a plain bullet, or give it a `For each` of its own beside this one.")
    if fields.run and len(re.findall(r"^(?:[-*+]|\d+[.)]) ", box.details, re.M)) > 1:
        cause = "With `Run`, the command is the whole action: no agent does what the other bullets say."
        yield Problem(fields.lines["run"], cause, "If the command only checks the work, call it `Verify`.")


def _commands(box: Box) -> list[str]:
    return [box.fields.run or "", *texts_of("command", box.fields.checks)]


def _risk(box: Box) -> Iterator[Problem]:
    decided = any(each.fields.approval is not None for each in (box, *box.ancestors))
    if decided or not box.phase or box.phase.fields.approval is not None:
        return
    if wording.is_risky(box.text) or any(map(wording.is_risky_command, _commands(box))):
        cause = f"“{one_line(box.text, 50)}” may publish, pay, deploy or delete with nobody watching."
        yield Problem(box.line, cause, "Add `Approval: required` under it, or `Approval: no` if it is harmless.")


def _checks(part: Box | Phase) -> Iterator[Problem]:
    for number, (kind, text, _) in enumerate(part.fields.checks):
        line = part.fields.lines[f"check {number}"]
        if kind == "prose" and (wording.is_vague(text) or wording.is_template(text)):
            cause = f"“{one_line(text, 50)}” does not say how to tell that the work is done."
            yield Problem(line, cause, "Give a command in backticks, or something that a reviewer can observe.")
        elif kind == "prose" and wording.is_nearly_a_command(text):
            cause = "This check goes to the reviewer and is not run, because it is not wholly a code span."
            yield Problem(line, cause, "To run it, leave only the command, in backticks.")
        elif kind == "command" and re.fullmatch(r"true|:|exit 0|echo [^|&;>\n]*|[^\n]*\|\| ?(?:true|:)", text):
            cause = f"{span(one_line(text, 50))} cannot fail, so it proves nothing."
            yield Problem(line, cause, "Check the result itself.")
        elif kind == "command" and any(row.lstrip().startswith("! ") for row in text.split("\n")[:-1]):
            cause = "In a script of several lines, the shell goes on after a `!` line that fails."
            yield Problem(line, cause, "Give that line a `Verify` of its own.")
        elif kind == "command":
            yield from _hides_failure(line, text)
