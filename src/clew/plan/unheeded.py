"""What a person has written in a plan that clew will not act on. None of it may pass in silence."""

import re
from collections.abc import Iterator

from clew.base import units
from clew.base.markdown import BOX_LINE, Block
from clew.base.text import one_line, printable
from clew.plan import field_typos
from clew.plan.document import PlanFile
from clew.plan.fields import FIELDS, split_field
from clew.plan.handwritten import by_hand, says_something
from clew.plan.model import Problem
from clew.plan.sections import Section

_ALMOST_A_BOX = re.compile(
    r"[\s>]*+(?:(?:[-*+•–]|\d+[.)])\s*+(?:\*\*[\w.-]+\*\* )?[*_]{0,2}"
    r"(?:\\?\[\s*+(?P<mark>[xXх]|[^\w\s\]]\ufe0f?|(?i:to.?do|wip))?\s*+\\?\](?![(\[:])|\( \)\s|(?P<sign>[☐☑☒⬜]))"
    r"|\[(?P<bare>[ xX])\]\s|[☐⬜])"
)
_TICKS = "xXх✓✔✅☑☒"
_AFTER_AN_EMOJI = re.compile(
    r"(?:[-*+]\s+)?([*_]*)(?:\d\ufe0f?\u20e3\s*|[^\x00-\x7f\w][\ufe0f\u20e3]?\s*|:\w+:\s*)+(.*)"
)
_NUMBER = r"(\d[\d,.]*[km]?|one|two|three|four|five|six|seven|eight|nine|ten|twenty|fifty)"
_NUMBER_WORDS = ("", "one", "two", "three", "four", "five", "six", "seven", "eight", "nine", "ten")
# Each kind of limit in prose: how it reads, its field, and what holds where that is not set. The first to match counts.
_LIMITS = (
    (
        rf"{_NUMBER} (?:\w+ )?(?:iterations|rounds|loops)\b[^.]{{0,20}}\b(?:without|with no)\b"
        rf"|no progress\D{{0,20}}{_NUMBER}",
        "iterations without progress",
        5,
    ),
    (
        rf"\b(?:fail|stuck)\w*\D{{0,20}}{_NUMBER} times|{_NUMBER} (?:\w+ )?(?:attempts|tries|retries|failures)\b",
        "attempts per action",
        3,
    ),
    (rf"{_NUMBER} (?:\w+ )?(?:iterations?|rounds|loops)\b|\biterations\W{{1,4}}(\d+)", "max iterations", None),
    (rf"\$ ?(\d[\d,.]*)|{_NUMBER} ?(?:dollars|usd)\b", "max cost", None),
    (rf"{_NUMBER} tokens\b", "max tokens", None),
    (rf"{_NUMBER} ?(?:hours?|minutes?|mins?)\b", "", None),
)
_STATE_HEADINGS = re.compile(r"\W*(blockers?|blocked(?: by| on)?|next (?:action|step)s?)\W*", re.I)
_TASKS_OF_ANOTHER_TOOL = re.compile(r"\s*<task(?:\s+\w+=[^>]*)?>|todos:\s*$")


def find(plan: PlanFile) -> Iterator[Problem]:
    for check in (_read_as_text, _limits_in_prose, _written_under_state, _tasks_of_another_tool):
        yield from check(plan)


def open_near_boxes(plan: PlanFile) -> list[int]:
    """The lines that were meant as work which is still to do, and that are not boxes."""
    lines = [line for _, line in _lines_of_text(plan)]
    marks = {
        line: found
        for line in lines
        if (found := _ALMOST_A_BOX.match(printable(plan.lines[line])) or _box_mark(plan.lines[line]))
    }
    aside = [
        range(each.start, each.end) for each in plan.sections if re.search(r"(?i)\b(?:legend|key)\W*$", each.title)
    ]
    aside += [*plan.runner_lines, *(range(each.line, each.end) for each in plan.outline.phases if each.fields.skip)]
    aside += [range(box.line, box.end) for box in plan.outline.boxes if box.skip]
    is_open = (
        line for line, found in marks.items() if not set(_TICKS).intersection("".join(filter(None, found.groups())))
    )
    return [line for line in is_open if not any(line in lines for lines in aside)]


def _box_mark(text: str) -> re.Match[str] | None:
    return re.search(r"\[(.)\]", text) if BOX_LINE.match(text) else None


def _lines_of_text(plan: PlanFile) -> Iterator[tuple[Block, int]]:
    """Those that are neither a box's first line, nor in a fence or a comment."""
    boxes = {box.line for box in plan.outline.boxes}
    for block in (inner for outer in plan.blocks for inner in outer.walk()):
        is_fence = block.kind == "code" and block.markup
        if block.kind in ("paragraph", "table", "code", "html") and not (
            is_fence or block.text.lstrip().startswith("<!--")
        ):
            yield from ((block, line) for line in range(block.start, block.end) if line not in boxes)


def _fences(plan: PlanFile) -> Iterator[Block]:
    return (inner for outer in plan.blocks for inner in outer.walk() if inner.kind == "code" and inner.markup)


def _read_as_text(plan: PlanFile) -> Iterator[Problem]:
    """Boxes and fields that markdown reads as text, although their author did not put them in a fence or comment."""
    for fence in _fences(plan):
        yield from _boxes_in_open_fence(fence)
    for block, line in _lines_of_text(plan):
        text = plan.lines[line]
        fix = "Put a blank line after the HTML tag." if block.kind == "html" else "Indent it less."
        if BOX_LINE.match(text):
            yield Problem(line, "Markdown reads this line as text, so it is not an action.", fix)
        elif block.kind != "code" and _ALMOST_A_BOX.match(printable(text) if "\x1b" in text else text):
            yield Problem(line, "This is not quite a box, so it is not an action.", _box_advice(text))
        elif block.kind == "paragraph" and re.match(r"#{2,6}[^\W\d]", text):
            yield Problem(line, "Markdown reads this line as text, so it is not a heading.", "Add a space.")
        elif block.kind in ("code", "html") and "`" in text and (split_field(text) or "_")[0] in FIELDS:
            yield Problem(line, "Markdown reads this line as text, so it is not a field.", fix)
        elif block.kind == "paragraph" and ":" in text and (name := _field_after_an_emoji(text)):
            cause = f"{field_typos.label(name)} is read as prose, because something stands before its name."
            yield Problem(line, cause, "Start the line with the name.")


def _field_after_an_emoji(text: str) -> str:
    found = _AFTER_AN_EMOJI.fullmatch(text.strip())
    name, value = (found and split_field(found[1] + found[2])) or ("", "")
    if name not in FIELDS or FIELDS[name].read is str:
        return ""
    is_clear = name in ("verify", "verify once", "gate", "approval") or "`" in value or value[:1].isdigit()
    return name if is_clear and (not value or FIELDS[name].read(value) is not None) else ""


def _box_advice(line: str) -> str:
    """A line with an unusual space, or with a terminal's colours, looks just like a good one."""
    if "\x1b" in line:
        return "It has a terminal's colour codes in it. Take them out."
    if space := re.search(r"[^\S \t]", line.rstrip("\r\n").partition("[")[0]):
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


def _limits_in_prose(plan: PlanFile) -> Iterator[Problem]:
    fields = plan.outline.fields
    taken = {line for rows in fields.rows.values() for line in rows} | {each.line for each in plan.outline.problems}
    for section in (section for section in plan.sections if section.role == "settings"):
        for line in (line for line in _prose_lines(section) if line not in taken):
            for sentence in re.split(r"(?<=[.;])\s+", plan.lines[line][:1_000]):
                if limit := _limit_in(sentence, plan):
                    yield Problem(
                        line,
                        f"“{one_line(sentence.strip().lstrip('-*+ '), 70)}” is prose, so clew keeps to no such limit.",
                        limit,
                    )


def _prose_lines(section: Section) -> Iterator[int]:
    blocks = (inner for outer in section.blocks for inner in outer.walk() if inner.kind in ("paragraph", "row"))
    return (line for block in blocks for line in range(block.start, block.end))


def _limit_in(sentence: str, plan: PlanFile) -> str:
    """How to set the limit that a sentence speaks of, unless that is in force already."""
    for pattern, name, default in _LIMITS:
        if not (found := re.search(pattern, sentence, re.I)):
            continue
        if not name:
            return "To limit a run's time, pass --max-time. To limit each call, set `Timeout`."
        written = next(filter(None, found.groups())).lower().rstrip(".,")
        written = str(_NUMBER_WORDS.index(written)) if written in _NUMBER_WORDS else written
        number = units.parse_dollars(written) if name == "max cost" else units.parse_count(written)
        in_force = getattr(plan.outline.fields, FIELDS[name].attribute) or default
        value = ("$" if name == "max cost" else "") + (written if number else "N")
        return "" if number and number == in_force else f"To set it, add a line: - {name.capitalize()}: {value}"
    return ""


def under_state(plan: PlanFile) -> list[tuple[int, bool, str]]:
    """Each blocker or next action that a person put under State: its line, whether it is a blocker, and its text."""
    state = next((section for section in plan.sections if section.role == "state"), None)
    if not state:
        return []
    written = [line.rstrip("\r\n") for line in plan.lines[state.body : state.end]]
    found = [(state.body + offset, name, text) for offset, name, text in by_hand(written)]
    for section in (section for section in plan.sections if section.parent is state):
        texts = (inner.text for outer in section.blocks for inner in outer.walk() if inner.kind == "paragraph")
        if (heading := _STATE_HEADINGS.fullmatch(section.title)) and says_something(text := " ".join(texts)):
            found.append((section.start, heading[1].lower(), text))
    return [(line, name.startswith("block"), one_line(text, 500)) for line, name, text in found]


def _written_under_state(plan: PlanFile) -> Iterator[Problem]:
    for line, is_blocker, text in under_state(plan):
        if is_blocker:
            cause = f"This blocker stops nothing, though agents are told of it: “{one_line(text, 100)}”"
            yield Problem(line, cause, "To hold work back, give its box or phase `Approval: required`.")
        else:
            cause = f"clew takes the first open box, and not this next action: “{one_line(text, 100)}”"
            yield Problem(line, cause, "Make it a box, or choose one with `clew run --only ID`, and delete this.")


def _tasks_of_another_tool(plan: PlanFile) -> Iterator[Problem]:
    fenced = [range(fence.start, fence.end) for fence in _fences(plan)]
    lines = (number for number, text in enumerate(plan.lines) if _TASKS_OF_ANOTHER_TOOL.match(text))
    for line in lines:
        if not any(line in block for block in fenced):
            yield Problem(
                line, "These tasks are not boxes, so a run leaves them out.", "Convert the file with `clew import`."
            )
            return
