"""What is wrong or risky in a plan, judged from its text alone."""

import re
from collections.abc import Iterator, Sequence
from itertools import groupby

from clew.base import ladder
from clew.base.errors import ClewError
from clew.base.named_agents import BUILT_IN
from clew.base.text import one_line
from clew.plan import field_typos, items, lists, unheeded, wording
from clew.plan.document import PlanFile
from clew.plan.fields import Fields, split_field, texts_of
from clew.plan.model import Box, Phase, Problem
from clew.plan.spans import span, without_spans

MAX_PHASES = 10
_MAX_ALIKE = 5
_ALWAYS_PASSES = re.compile(
    r"""(?:\|\| ?echo [^|&;\n]*|(?:\|\||;) ?(?:true|:))\Z"""
    r"""|sh -\w*c (["']).*(?:[^|]\| ?(?:tail|tee|head)|; ?echo)\b[^|&;]*\1\Z"""
)
_FIELD_MID_LINE = re.compile(
    r"\S[\s(]\W{0,3}(?:(?:Verify|Gate|Protect|For each|Items from)\W{0,2}:\W{0,2} `|Approval: required)"
)


def lint(plan: PlanFile, agents: Sequence[str] = BUILT_IN) -> list[Problem]:
    """Every problem in a plan that may name these agents, in the order of the file. A fatal one stops a run."""
    ignored = [*plan.outline.problems, *unheeded.find(plan), *_names_without_backticks(plan, agents)]
    found = [*(problem._replace(unheeded=True) for problem in ignored), *_merge_conflict(plan), *_whole_plan(plan)]
    for fields in (plan.outline.fields, *(part.fields for part in plan.keyed.values())):
        found += [*_gates(fields), *_agent_and_model(fields, agents)]
    for phase in plan.outline.phases:
        found += [*_phase(phase), *_checks(phase)]
    for box in plan.outline.boxes:
        if box.open and box.item is None:
            found += [*_box(box), *_repeating(box), *_risk(box), *_checks(box)]
    return sorted(_without_repeats(found))


def refuse_fatal(problems: Sequence[Problem], name: str) -> None:
    if fatal := [problem for problem in problems if problem.fatal]:
        raise ClewError("\n".join(problem.describe(name) for problem in fatal))


def _without_repeats(problems: list[Problem]) -> Iterator[Problem]:
    for _, group in groupby(sorted(dict.fromkeys(problems), key=lambda p: (p.cause, p.line)), key=lambda p: p.cause):
        alike = list(group)
        if len(alike) > _MAX_ALIKE:
            yield alike[0]._replace(fix=f"{alike[0].fix} The same goes for {len(alike) - 1:,} later lines.")
        else:
            yield from alike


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
    if fields.repeats and any(items.uses(measure.command, items.OWN_NAMES) for measure in fields.measures):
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
    for_agents = (box for box in phase.walk() if box.open and not (box.fields.approval or box.for_a_person))
    scheduled = fields.approval is None and any(for_agents)
    if scheduled and wording.is_not_for_agents(phase.title):
        cause = f"The boxes under “{one_line(phase.title, 50)}” will be given to an agent like any others."
        yield Problem(phase.line, cause, "If they are not for it, add `Skip: why` or `Approval: required` here.")


def _box(box: Box) -> Iterator[Problem]:
    fields = box.fields
    if not box.text or wording.is_template(box.text):
        yield Problem(box.line, "This box is blank or still template text.", "Say what is to be done, or delete it.")
    if _FIELD_MID_LINE.search(box.text):
        yield Problem(box.line, "A field on the box's own line is read as prose.", "Put it in a bullet under the box.")
    if re.match(r"\W*User\W{0,2}: ", box.text) and fields.approval is None and not (box.for_a_person or box.checks):
        cause = "This may be addressed to you, but will be given to an agent."
        yield Problem(box.line, cause, "If it is yours, write `USER:`. If not, add `Approval: no`.", unheeded=True)
    if fields.run and len(re.findall(r"^(?:[-*+]|\d+[.)]) ", box.details, re.M)) > 1:
        cause = "With `Run`, the command is the whole action: no agent does what the other bullets say."
        yield Problem(fields.lines["run"], cause, "If the command only checks the work, call it `Verify`.")


def _repeating(box: Box) -> Iterator[Problem]:
    fields, each = box.fields, "file" if box.fields.for_each else "item"
    for name in _never_filled(box):
        fix = {
            (False, False): "Add `Items` or a `For each` glob under the box.",
            (True, False): "`For each` fills in `{item}` and `{stem}`.",
            (False, True): "`Items` fills in `{item}` and `{slug}`. For columns, use `Items from` with a CSV file.",
        }[bool(fields.for_each), fields.has_list]
        yield Problem(box.line, f"Nothing fills in `{{{name}}}` here.", fix, unheeded=True)
    if fields.batch and not fields.repeats:
        cause = "`Batch` has no effect without `For each` or `Items`."
        yield Problem(fields.lines["batch"], cause, "Add one, or use `Unit`.", unheeded=True)
    if fields.repeats and (own := [child for child in box.children if child.item is None]):
        label = "`For each`" if fields.for_each else "`Items`"
        cause = f"A box under {label} is done once, and not for each {each}."
        yield Problem(own[0].line, cause, f"Make it a plain bullet, or give it {label} of its own beside this one.")
    if fields.for_each and (fields.items or fields.items_from):
        cause = "This box has `For each` too, so its list has no effect."
        line = fields.lines["items" if fields.items else "items_from"]
        yield Problem(line, cause, "Keep one of the two.", unheeded=True)
    elif fields.for_each and not box.children and all(map(_is_a_name, fields.for_each)) and len(fields.for_each) > 1:
        cause = "`For each` takes files, and these look like names."
        yield Problem(fields.lines["for_each"], cause, "For a list of names, write `Items` instead.")
    elif len(fields.for_each) == 1 and re.fullmatch(r"[^*?]+\.(?:csv|tsv|xlsx)", fields.for_each[0]):
        cause = "`For each` does this once, for the file as a whole."
        yield Problem(fields.lines["for_each"], cause, "To do it for each row, write `Items from` instead.")
    elif fields.items:
        yield from _items(box)


def _is_a_name(pattern: str) -> bool:
    return not re.search(r"[*?/\[{]|\.\w|^\.|file$", pattern)


def _items(box: Box) -> Iterator[Problem]:
    line = box.fields.lines["items"]
    try:
        lists.require_distinct([*map(lists.Item, box.fields.items)])
    except ClewError as error:
        yield Problem(line, error.cause, error.fix, fatal=True)
    if len(box.fields.items) == 1 and re.search(r"(?i)\.(?:csv|tsv|xlsx|txt)$|\*", box.fields.items[0]):
        cause = "This is taken for the name of one item."
        yield Problem(line, cause, "To read a list from a file, write `Items from`. For a glob, write `For each`.")
    elif " and " in box.fields.items[-1] and not box.children and len(box.fields.rows["items"]) == 1:
        cause = f"“{one_line(box.fields.items[-1], 60)}” is taken for one item."
        yield Problem(line, cause, "If it is two, put a comma between them.")
    elif not (box.children or box.placeholders()):
        cause = "This box is done once for each of these items, but does not say where the item comes in."
        yield Problem(line, cause, "Put `{item}` in its text. If it is to be done only once, reword this line.")


def _never_filled(box: Box) -> list[str]:
    """Those of a list in a file are judged by its header. Elsewhere braces may be code, so only some words count."""
    fields = box.fields
    if fields.has_list and fields.items_from:
        return []
    templates = [(box.text if fields.repeats else without_spans(box.text), False), *box.templates()[1:]]
    if fields.has_list:
        return items.unfilled(templates, items.OWN_NAMES)
    absent = items.unfilled(templates, ("item", "stem") if fields.for_each else ())
    if fields.for_each:
        return [name for name in absent if name == "slug" or name[0].isupper()]
    return [name for name in absent if name == "item"]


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
            yield Problem(line, cause, "To run it, leave only the command, in backticks.", unheeded=True)
        elif kind == "command" and re.fullmatch(r"true|:|exit 0|echo [^|&;>\n]*|[^\n]*\|\| ?(?:true|:)", text):
            cause = f"{span(one_line(text, 50))} cannot fail, so it proves nothing."
            yield Problem(line, cause, "Check the result itself.")
        elif kind == "command" and any(row.lstrip().startswith("! ") for row in text.split("\n")[:-1]):
            cause = "In a script of several lines, the shell goes on after a `!` line that fails."
            yield Problem(line, cause, "Give that line a `Verify` of its own.")
        elif kind == "command":
            yield from _hides_failure(line, text)
