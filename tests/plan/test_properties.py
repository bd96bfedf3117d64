"""Any edit to any plan changes only what it meant to, and means the same when it is read again."""

import codecs
import os
import re
from dataclasses import replace

import pytest
from hypothesis import HealthCheck, Phase, given, settings
from hypothesis import strategies as st

from clew.base.errors import ClewError
from clew.base.files import Encoding, decode
from clew.base.text import split_lines
from clew.plan import PlanFile
from clew.plan.escaping import escaped
from clew.plan.ledger import LogRow
from clew.plan.lint import lint

seeded = settings(
    derandomize=True,
    database=None,
    phases=[Phase.generate, Phase.shrink],
    deadline=None,
    max_examples=int(os.environ.get("CLEW_TEST_EXAMPLES", 150)),
    suppress_health_check=list(HealthCheck),
)
pick = st.sampled_from

PIECES = [
    "- [ ] ",
    "[x]",
    "\n",
    "\r",
    "## State",
    "```",
    "~~~",
    "<!--",
    "-->",
    "Verify: ",
    "Gate:",
    "`rm x`",
    "**",
    "_",
]
PIECES += ["|", "\\", " ", "1. ", "> ", "<pre>", "\u2028", "\x1b[2J", "\0", "\udc80", "Run", ":", "é", "---", "![", "`"]
PIECES += [" (iteration 3)", "<!-- clew:state", "Max iterations: 9", "–", "word"]
hostile = st.lists(pick(PIECES) | st.text(max_size=3), max_size=8).map("".join)

UNDER_A_BOX = [
    ["- Verify: `t`"],
    ["- a detail"],
    ["wrapped text"],
    ["Timeout: 5m"],
    ["", "A paragraph."],
    ["<!-- c -->"],
]
UNDER_A_BOX += [["```", "- [ ] text", "```"], ["", "<div>x</div>"], ["", "> quoted"], ["- Verify:", "  - `u`"]]
BETWEEN = [["Prose\u2028with\x0codd breaks."], ["<!--", "- [ ] hidden", "-->"], ["~~~", "## State", "~~~"], ["---"]]
BETWEEN += [["| a | b |", "|---|---|", "| [ ] | 2 |"], ["- Gate: `g`"], ["**Label:**"], ["<details>x</details>"]]
HEADINGS = ["## Phase 1: One", "### Task 2", "## Work", "## Success Criteria", "## Objective", "Other\n-----"]
RUNNER_SECTIONS = ["## State", "## Phase Handoffs", "## Running Learnings", "## Follow-ups", "## Iteration Log"]
ENDINGS = [[], [], ["", "```", "open fence"], ["", "<!-- open comment"], ["", "> ```", "> open"], ["", "<pre>"]]
ENCODINGS = [Encoding(), Encoding("utf-8", codecs.BOM_UTF8), Encoding("utf-16-le", codecs.BOM_UTF16_LE)]


@st.composite
def box_lines(draw, names, depth=0):
    bullet = draw(pick(["- ", "* ", "+ ", "1. ", "10) ", "-   "]))
    indent = draw(pick([" " * len(bullet), "\t"] if depth == 0 else [" " * len(bullet)]))
    first = f"{bullet}{draw(pick(['[ ]', '[ ]', '[x]', '[X]', '[~]', '[ ]*']))} box {next(names)} 数"
    inner = draw(pick([[], *UNDER_A_BOX]))
    for _ in range(draw(st.integers(0, 2 - depth))):
        inner = [*inner, "", *draw(box_lines(names, depth + 1))]
    return [first, *(indent + line if line else "" for line in inner)]


@st.composite
def plans(draw):
    """A plan's bytes, and how many boxes were put in it."""
    names = iter(range(1000))
    parts = [draw(pick([[], ["---", "task: x", "---"]])) + draw(pick([[], ["# Title"]]))]
    for heading in draw(st.lists(pick(HEADINGS + RUNNER_SECTIONS), max_size=6, unique=True)):
        parts.append([*heading.split("\n"), *draw(pick([[], [""], ["", "A person's line."]]))])
        for _ in range(draw(st.integers(0, 2)) if heading not in RUNNER_SECTIONS else 0):
            quote = draw(pick(["", "", "", "> "]))
            parts.append(draw(pick(BETWEEN)) if draw(st.booleans()) else [])
            parts.append([quote + line.expandtabs(4) if quote else line for line in draw(box_lines(names))])
    parts.insert(draw(pick([1, len(parts)])), draw(box_lines(names)))
    lines = [line for part in parts if part for line in [*part, ""]][:-1] + draw(pick(ENDINGS))
    ends = draw(pick([["\n"], ["\r\n"], ["\r"], ["\n", "\r\n", "\r"]]))
    text = ""
    for line in lines:
        end = draw(pick(ends))
        text += line + ("\r" if not line and end == "\n" and text.endswith("\r") else end)
    return draw(pick(ENCODINGS)).encode(text.rstrip("\r\n") if draw(st.booleans()) else text), next(names)


def meaning(plan, without=()):
    def fields(part):
        return replace(part.fields, lines={})

    outline = plan.outline
    boxes = [box for box in outline.boxes if box.text not in without]
    return (
        fields(outline),
        [(phase.key, fields(phase)) for phase in outline.phases],
        [(b.key, b.text, b.done, fields(b), b.parent and b.parent.key, b.phase and b.phase.key) for b in boxes],
    )


def assert_only_added_to(before, after):
    """Every line is still there, in order and with its own end, but for the marks in boxes."""
    (old, encoding), (new, new_encoding) = decode(before, "before"), decode(after, "after")
    assert new_encoding == encoding
    old, new = (split_lines(re.sub(r"\[[ xX~]\](?=\*? box)", "[]", text)) for text in (old, new))
    remaining = iter(new)
    for line in old:
        if line.strip():
            assert any(line in (later, later.rstrip("\r\n")) for later in remaining), line


@seeded
@given(plans(), st.data())
def test_a_tick_changes_one_character(generated, data):
    before, count = generated
    plan = PlanFile.decode(before, "PRD.md")
    assert len(plan.outline.boxes) == count
    assert plan.encode() == before
    box = any_box(plan, data.draw)
    plan.tick(box, None)
    after = plan.encode()
    assert len(after) == len(before) and sum(a != b for a, b in zip(after, before, strict=True)) <= 1
    assert PlanFile.decode(after, "PRD.md").keyed[box.key].done


def any_box(plan, draw):
    return plan.outline.boxes[draw(st.integers(0, len(plan.outline.boxes) - 1))]


def edit(plan, draw, number):
    """Make one edit. Return the plan, and the text of any boxes that it added."""
    kind, box = (
        draw(pick(["tick", "reopen", "nest", "prepend", "state", "note", "log"])),
        any_box(plan, draw),
    )
    text = escaped(f"{draw(hostile)} new {number}")
    if kind == "tick":
        plan.tick(box, "claimed")
    elif kind == "reopen":
        plan.reopen(box)
    elif kind == "nest":
        others = {any_box(plan, draw): [f"[ ] also {number}"]}
        plan = plan.nest(others | {box: [f"[ ] {text}"]})
        assert plan.keyed[box.key].children and text in [child.text for child in plan.keyed[box.key].children]
    elif kind == "prepend" and box.phase:
        plan = plan.prepend(box.phase, [f"[ ] {text}"])
        assert plan.keyed[box.phase.key].boxes[0].text == text
    elif kind == "state":
        plan.state.iteration = number
        plan.state.record(box.key).failure = draw(hostile).replace("\udc80", "")
        plan.ledger.write_state([("Last action", text)], plan.state.dump(plan.keyed))
        read = PlanFile.decode(plan.encode(), "PRD.md").state
        assert (read.iteration, read.peek(box.key)) == (number, plan.state.peek(box.key))
    elif kind == "note":
        plan.ledger.note(draw(pick(["learnings", "handoffs", "follow-ups"])), draw(hostile), number)
    elif kind == "log":
        cells = [draw(hostile) for _ in range(4)]
        for row in range(draw(pick([1, 33]))):
            plan.ledger.log(LogRow(str(row), "2026-01-01", *cells))
        assert 1 <= len(plan.ledger.rows()) <= 31
    return plan, {text, f"also {number}"}


@seeded
@given(plans(), st.data())
@pytest.mark.slow
def test_any_edits_change_only_what_they_meant_to(generated, data):
    before, _ = generated
    plan, original = PlanFile.decode(before, "PRD.md"), PlanFile.decode(before, "PRD.md")
    added = set()
    for number in range(data.draw(st.integers(1, 6))):
        plan, texts = edit(plan, data.draw, number)
        added |= texts
        read = PlanFile.decode(plan.encode(), "PRD.md")
        assert meaning(read) == meaning(plan)
        assert read.ledger.rows() == plan.ledger.rows()
        for role in ("learnings", "handoffs", "follow-ups"):
            assert set(read.ledger.entries(role)) >= set(plan.ledger.entries(role))
        plan = read if data.draw(st.booleans()) else plan
    for box in original.outline.boxes:
        box.done = plan.keyed[box.key].done
    assert meaning(plan, without=added)[::2] == meaning(original)[::2]
    assert_only_added_to(before, plan.encode())


@seeded
@given(st.lists(pick([*PIECES, "\n", "\n- [ ] a", "\n  ", "\n# ", "\t", "\xa0", "\n\n", "Actions:"]), max_size=40))
def test_any_text_is_read_or_refused(pieces):
    try:
        plan = PlanFile.decode("".join(pieces).encode(errors="replace"), "PRD.md")
    except ClewError:
        return
    assert all(0 <= problem.line < len(plan.lines) for problem in lint(plan))
    for box in plan.outline.boxes:
        plan.tick(box, None)
    assert meaning(PlanFile.decode(plan.encode(), "PRD.md")) == meaning(plan)
