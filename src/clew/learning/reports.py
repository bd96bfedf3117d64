"""An audit's dated report. Its front matter is how the next audit knows where this one ended and what it proposed."""

import math
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from datetime import date
from pathlib import Path
from typing import NamedTuple

from clew.base import frontmatter
from clew.base.files import decode
from clew.base.text import count, one_line, some
from clew.learning import rule_files
from clew.learning.evidence import Observation
from clew.learning.findings import Finding
from clew.learning.insights import Insight
from clew.learning.skill_edits import SkillEdit
from clew.plan.escaping import escaped
from clew.plan.spans import span

FOLDER = ".clew/audits"
_LISTED = 8
_QUOTED = 3


@dataclass
class EarlierAudits:
    """What the reports of earlier audits record."""

    names: list[str] = field(default_factory=list)
    through: list[str] = field(default_factory=list)
    """The last commits that they read."""
    agent_through: list[str] = field(default_factory=list)
    proposed: list[str] = field(default_factory=list)
    insights: list[str] = field(default_factory=list)
    used: set[str] = field(default_factory=set)
    """The keys of the evidence for all that was proposed."""


class ReportItem(NamedTuple):
    """One entry in a section of the report."""

    text: str
    edit: SkillEdit | None = None

    def details(self, literal: Callable[[str], str] = str) -> Iterator[tuple[int, str]]:
        """The lines that go under it, each with its depth. `literal` marks up what was taken from a file."""
        for change in self.edit.files if self.edit else ():
            yield 1, f"{literal(change.path)}: {change.summary}"
            yield from ((2, literal(line)) for line in change.lines)
        if self.edit and self.edit.more:
            yield 1, f"and {count(self.edit.more, 'more file')}"


@dataclass
class AuditReport:
    """What one audit read, and what it proposes."""

    day: date
    repositories: list[str]
    period: str
    through: list[str]
    commits: int
    iterations: int
    failed: int
    plans: int
    agent: str = ""
    rules: dict[str, Finding] = field(default_factory=dict)
    """By name."""
    insights: list[Insight] = field(default_factory=list)
    despite: dict[str, list[Observation]] = field(default_factory=dict)
    """Problems that came up again although an active rule covers them, by the name of that rule."""
    events: list[Observation] = field(default_factory=list)
    """Reverts, budgets that ran out, and skills that were edited."""
    skill_edits: dict[str, SkillEdit] = field(default_factory=dict)
    """By commit, for the edits that are listed."""
    unused: list[str] = field(default_factory=list)
    remarks: list[str] = field(default_factory=list)
    path: str = ""
    """Empty if there was nothing new to report."""

    @property
    def summary(self) -> str:
        read = f"Read {count(self.commits, 'commit')} of {some(self.repositories)} {self.period}"
        work = f"{count(self.iterations, 'iteration')} of {count(self.plans, 'plan')} ({self.failed:,} not accepted)"
        return f"{read}, with {work}." if self.plans else f"{read}."

    def listed(self, kind: str) -> list[Observation]:
        """The newest events of one kind. Each repository has its own room, so that none crowds out another."""
        by_repository: dict[str, list[Observation]] = {}
        for note in (note for note in self.events if note.kind == kind):
            by_repository.setdefault(note.prefix, []).append(note)
        return [note for notes in by_repository.values() for note in reversed(notes[-_LISTED:])]

    def sections(self) -> Iterator[tuple[str, list[ReportItem]]]:
        """What a person should know besides the proposals."""
        again = [f"`{name}`, {count(len(notes), 'time')}: {notes[-1].quoted}" for name, notes in self.despite.items()]
        parts = {"Came up again despite a rule": (list(map(ReportItem, again[:_LISTED])), len(again))}
        for kind, title in (("skill", "Skills edited"), ("revert", "Reverts"), ("budget", "Over budget")):
            edits = self.skill_edits if kind == "skill" else {}
            items = [ReportItem(note.quoted, edits.get(note.commit)) for note in self.listed(kind)]
            parts[title] = items, sum(note.kind == kind for note in self.events)
        parts["Active rules that no prompt has used"] = list(map(ReportItem, self.unused[:_LISTED])), len(self.unused)
        for title, (items, total) in parts.items():
            if total > len(items):
                yield title, [*items, ReportItem(f"and {total - len(items):,} more")]
            elif items:
                yield title, items

    def to_json(self) -> dict[str, object]:
        return {
            "version": 1,
            "report": self.path or None,
            "commits": self.commits,
            "iterations": self.iterations,
            "agent": self.agent or None,
            "rules": [
                {
                    "name": name,
                    "text": found.text,
                    "commits": list(dict.fromkeys(n.commit for n in found.notes if n.commit)),
                }
                for name, found in self.rules.items()
            ],
            "insights": [{"name": insight.name, "text": insight.text} for insight in self.insights],
            "remarks": self.remarks,
        }


def past(root: Path) -> EarlierAudits:
    found = EarlierAudits()
    for name, data in rule_files.read(root, FOLDER).items():
        path = f"{FOLDER}/{name}.md"
        settings = frontmatter.settings(decode(data, path)[0], path)
        through = re.findall(r"\b[\da-f]{40,64}\b", str(settings.get("through", "")))
        found.names.append(name)
        found.through += through
        found.agent_through += through if settings.get("agent") else []
        found.proposed += frontmatter.listed(settings.get("proposed"))
        found.insights += frontmatter.listed(settings.get("insights"))
        found.used.update(str(settings.get("evidence", "")).split())
    return found


def quotes(notes: Sequence[Observation], most: int) -> list[str]:
    """A quotation for each of the last `most` occasions, oldest first. This repository keeps half the room."""
    occasions = list({note.job: note for note in notes}.values())
    own = [note for note in occasions if not note.prefix][-math.ceil(most / 2) :]
    kept = {*[*(note for note in occasions if note not in own), *own][-most:]}
    return [note.quoted for note in occasions if note in kept]


def render(report: AuditReport) -> bytes:
    lines = [f"# Audit of {report.day}", "", " ".join([report.summary, *report.remarks]), "", "## Proposed rules", ""]
    for name, finding in report.rules.items():
        lines.append(f"- [{name}](../rules/{name}.md): {one_line(finding.text, 400)}")
        lines += [f"  - {quote}" for quote in quotes(finding.notes, _QUOTED)]
    if not report.rules:
        lines.append("None.")
    if report.insights:
        lines += ["", "## Insights", ""]
    lines += [f"- [{i.name}](../insights/{i.name}.md): {i.text}" for i in report.insights]
    for title, items in report.sections():
        lines += ["", f"## {title}", ""]
        for item in items:
            lines.append(f"- {escaped(item.text, 600)}")
            lines += [f"{'  ' * depth}- {text}" for depth, text in item.details(span)]
    settings = {
        "through": report.through,
        "agent": report.agent,
        "proposed": [finding.gist for finding in report.rules.values()],
        "insights": [insight.text for insight in report.insights],
        "evidence": " ".join(dict.fromkeys(note.key for f in report.rules.values() for note in f.notes[-20:])),
    }
    return frontmatter.render(settings, "\n".join(lines)).encode(errors="replace")
