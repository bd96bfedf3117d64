"""A plan whose steps are numbered headings. A specification numbers its headings too, and is not one."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import groupby
from pathlib import Path
from typing import Any

from clew.base.markdown import read_blocks
from clew.plan.spans import plain

_NUMBERED = re.compile(
    r"\W*(?:(?P<word>step|task|phase|stage|part|milestone|change|fix)\s*#?\d{1,3}(?:\.\d{1,3})*[a-z]?"
    r"|\d{1,3}(?:\.\d{1,3})*)(?:\s*[.:)–—-]\s*|\s+|$)(?P<title>.*)",
    re.I,
)
_ABOUT_THE_WORK = re.compile(
    r"\W*(?:(?:executive|project|product|technical|system|key|design|known|open|(?:non-)?functional|high-level) )*"
    r"(?:overview|introduction|summary|background|context|purpose|problem(?: statement)?|(?:non-)?goals|objectives?"
    r"|(?:out of )?scope|requirements|assumptions|constraints|risks|alternatives|options|decisions|questions"
    r"|architecture|considerations|success (?:criteria|metrics)|user stories|timeline|references|appendix|glossary"
    r"|future \w+|current state|conclusion|notes|faq)(?: (?:and|&|considered)\b.*|\s*\(.*)?\W*",
    re.I,
)
_DONE = re.compile(r"[✅✔☑]|[(\[]\s*(?i:done|completed?)\s*[)\]]|\b(?:DONE|COMPLETED?)\W*$|^~~.*~~$")


@dataclass(eq=False)
class Subsection:
    text: str
    level: int
    start: int
    body: int
    end: int
    parent: "Subsection | None" = None
    children: list["Subsection"] = field(default_factory=list)

    @property
    def title(self) -> str:
        return found["title"] if (found := _NUMBERED.match(plain(self.text))) else plain(self.text)

    @property
    def is_done(self) -> bool:
        return bool(_DONE.search(self.text) or (self.parent and self.parent.level > 1 and self.parent.is_done))


def read(lines: Sequence[str], path: Path, notes: list[str]) -> dict[str, Any] | None:
    top = _tree(lines, path)
    title = top.children[0] if len(top.children) == 1 else None
    steps = list(_steps(title or top))
    if len(steps) < 2:
        return None
    notes.append("Each numbered heading became an action. Check that each is work, and add a `Verify` where you can.")
    phases, taken = [], {*range(title.start, title.body)} if title else set()
    for parent, together in groupby(steps, key=lambda step: step.parent):
        tasks = [
            {"title": plain(step.text), "done": step.is_done, "details": "".join(lines[step.body : step.end])}
            for step in together
        ]
        is_phase = parent and parent not in (top, title)
        own = range(parent.start, parent.children[0].start) if parent and is_phase else range(0)
        about = "".join(lines[parent.body : own.stop]) if parent and own and own.start not in taken else ""
        phases.append({"name": parent.title if parent and is_phase else "Steps", "about": about, "tasks": tasks})
        taken.update(own)
    taken.update(line for step in steps for line in range(step.start, step.end))
    rest = "".join(line for number, line in enumerate(lines) if number not in taken)
    return {"title": title and plain(title.text), "phases": phases, "the rest of the plan": rest}


def _tree(lines: Sequence[str], path: Path) -> Subsection:
    open_ones = [Subsection("", 0, 0, 0, len(lines))]
    for block in (block for block in read_blocks(lines, str(path)) if block.kind == "heading"):
        while open_ones[-1].level >= block.level:
            open_ones.pop().end = block.start
        open_ones.append(Subsection(block.text[:500], block.level, block.start, block.end, len(lines), open_ones[-1]))
        open_ones[-2].children.append(open_ones[-1])
    return open_ones[0]


def _steps(parent: Subsection) -> Iterator[Subsection]:
    """The innermost numbered headings. In a specification, only those count that call themselves a step or the like."""
    numbered = {child: found for child in parent.children if (found := _NUMBERED.match(plain(child.text)))}
    about = {child for child in parent.children if _ABOUT_THE_WORK.fullmatch(child.title)}
    is_specification = 4 * len(about.intersection(numbered)) > len(numbered)
    for child in parent.children:
        is_named = child in numbered and bool(numbered[child]["word"])
        if child in about and not is_named:
            continue
        inner = list(_steps(child))
        if is_specification and not is_named:
            yield from (step for step in inner if (found := _NUMBERED.match(plain(step.text))) and found["word"])
        else:
            yield from inner or ([child] if child in numbered else [])
