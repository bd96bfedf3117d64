"""`clew audit`: read the history, propose what recurs, and write a report.

Recurrence is always counted over the whole period, since a lesson may come once before an audit and once after. What
starts where the last audit ended is the report, and what an agent is given to read.
"""

import re
import time
from collections.abc import Sequence
from datetime import date
from functools import cached_property
from pathlib import Path

from clew import agents, config, globs
from clew.errors import ClewError
from clew.git import Repo, history
from clew.learning import consulting, evidence, insights, reports, rulebook, shelf, written
from clew.learning.consulting import Reading, Suggestion
from clew.learning.evidence import Note, Record
from clew.learning.findings import Finding, Findings
from clew.learning.insights import Insight
from clew.learning.likeness import Words, words_of
from clew.learning.reports import Report
from clew.loop.control import refuse_own_agent
from clew.memory import filing
from clew.rules import Rule
from clew.secrets import mask
from clew.text import count, one_line
from clew.upkeep import Consultant
from clew.workspace.scratch import reading_copy

_MOST_RULES = 50
_MOST_SUGGESTIONS = 20
_EVIDENCE = 10
_EARLIER_ENDS = 200


class Audit:
    """Making one reads the history and changes nothing. `consult` is optional, and `save` writes."""

    def __init__(self, here: Path, others: Sequence[Path] = (), period: float | None = None) -> None:
        repos = _repositories(here, others)
        refuse_own_agent(repos[0])
        self.root, self._since = repos[0].root, time.time() - period if period else 0
        self._past, self._rules = reports.past(self.root), rulebook.listing(self.root)
        self._insights = insights.load(self.root)
        self._records: list[Record] = []
        seen: set[str] = set()
        for repo, prefix in zip(repos, _prefixes(repos), strict=True):
            self._records.append(evidence.gather(repo, prefix, self._since, seen))
            written.add_notes(self._records[-1])
        findings = Findings(self._records)
        self._likeness, self._new = findings.likeness, self._after(self._past.through)
        self._known = [*(use.rule.text for use in self._rules), *self._past.proposed]
        self.report = self._opening()
        self._findings = self._unproposed(findings.all())

    def _after(self, ends: Sequence[str]) -> set[str]:
        """The commits since those, without the ones that only keep an audit's own files."""
        new = set()
        for record in self._records:
            earlier = [] if self._since else [f"^{end}" for end in ends[-_EARLIER_ENDS:]]
            later = set(record.repo.git("rev-list", "--ignore-missing", "HEAD", *earlier, "--").split())
            for commit in record.commits:
                own = commit.files and all(path.startswith(".clew/") for path in commit.files)
                if commit.id in later and (commit.id in record.iterations or not own):
                    new.add(commit.id)
        return new

    def _opening(self) -> Report:
        done = [(r.prefix, one) for r in self._records for one in r.iterations.values() if one.commit in self._new]
        period = f"since the audit of {self._past.names[-1][:10]}" if self._past.names else "from the start"
        if self._since:
            period = f"since {time.strftime('%Y-%m-%d %H:%M', time.localtime(self._since))}"
        notes = (note for record in self._records for note in record.notes if note.commit in self._new)
        return Report(
            date.today(),
            [record.prefix.rstrip(": ") or record.repo.root.name for record in self._records],
            period,
            through=[head for record in self._records if (head := record.repo.resolve("HEAD"))],
            commits=len(self._new),
            iterations=len(done),
            failed=sum(one.result not in ("done", "awaiting", "split", "kept", "unchanged") for _, one in done),
            plans=len({(prefix, one.plan) for prefix, one in done}),
            events=[note for note in notes if note.kind in ("revert", "budget", "skill")],
            unused=[use.rule.name for use in self._rules if use.rule.status == "active" and not use.uses and done],
        )

    def _unproposed(self, findings: Sequence[Finding]) -> list[Finding]:
        """A rule of any status counts as proposed, and so does one whose file has been deleted."""
        known, fresh = [words_of(text) for text in self._known], list[Finding]()
        active = {use.rule.name: words_of(use.rule.text) for use in self._rules if use.rule.status == "active"}
        for finding in findings:
            if finding.paths:  # These all read alike, and differ in their files.
                fresh += [] if finding.gist in self._known else [finding]
                continue
            wordings = _wordings(finding)
            for name in (name for name, words in active.items() if self._likeness.restates(words, wordings)):
                if again := [note for note in finding.notes if self._carried(name, note.commit)]:
                    self.report.despite[name] = again
            used = any(note.key in self._past.used for note in finding.notes)
            if not used and not any(self._likeness.restates(words, wordings) for words in known):
                fresh.append(finding)
                known += wordings[:1] if len(fresh) <= _MOST_RULES else []
        if len(fresh) > _MOST_RULES:
            self.report.remarks.append(f"The next audit will propose {len(fresh) - _MOST_RULES:,} more.")
        return fresh[:_MOST_RULES]

    def _carried(self, rule: str, commit: str) -> bool:
        """Whether this is a new iteration whose prompt had the rule."""
        one = self._records[0].iterations.get(commit)
        return bool(one and commit in self._new and rule in one.rules)

    @cached_property
    def reading(self) -> Reading | None:
        """What an agent would read: all that none has read before. None if there is nothing to ask."""
        found = consulting.reading(self._records, self._after(self._past.agent_through))
        return found if found.commits or self._findings else None

    def consult(self, consultant: Consultant) -> None:
        """If this raises, the audit is as it was, and can be saved without the agent's part."""
        if not self.reading:
            return
        known = [f"{use.rule.status} rule: {use.rule.text}" for use in self._rules]
        known += [f"{insight.status} insight: {insight.text}" for insight in self._insights]
        known += [f"proposed earlier: {text}" for text in reversed([*self._past.proposed, *self._past.insights])]
        repo = self._records[0].repo
        with reading_copy(self.root, repo.files(), repo) as copy:

            def ask(prompt: str) -> str:
                return consultant.ask(prompt, role="audit", cwd=copy)

            suggestions = consulting.consult(ask, self.reading, self._findings, known)
        self.report.agent = agent_label(consultant)
        asked, unfounded = len(self._findings), 0
        for suggestion in suggestions[: asked + _MOST_SUGGESTIONS]:
            if not (cited := self._confirmed(suggestion.cited)):
                unfounded += 1
            elif suggestion.kind == "rule":
                self._take_rule(suggestion, cited, asked)
            else:
                self._take_insight(suggestion, cited)
        if unfounded:
            self.report.remarks.append(f"Left out {count(unfounded, 'suggestion')} that cited no commit that exists.")
        if self.reading.left_out:
            self.report.remarks.append(
                f"The agent read only the newest {consulting.MOST_CHUNKS} chunks of the history."
            )

    def _confirmed(self, cited: Sequence[str]) -> list[Note]:
        notes = []
        for name in cited:
            for record in self._records:
                if found := record.repo.resolve(f"{name}^{{commit}}"):
                    commit = next(history.commits(record.repo, "-1", found))
                    where = record.prefix + commit.trailers.get("Plan", "a commit")
                    said = (note for note in record.notes if note.commit == found)
                    notes.append(next(said, Note("commit", commit.subject, found, where, found, commit.time)))
                    break
        return notes

    def _take_rule(self, suggestion: Suggestion, cited: Sequence[Note], asked: int) -> None:
        text, scope = _without_unconfirmed(suggestion, cited), _scope(suggestion)
        words, commits = words_of(text), {note.commit for note in cited}
        named = re.match(r"\W*F?(\d{1,4})\b", suggestion.details.get("finding", ""), re.I)
        at = int(named[1]) - 1 if named and 0 < int(named[1]) <= asked else None
        for number, finding in enumerate(self._findings if at is None else ()):
            same_evidence = len(commits & {note.commit for note in finding.notes}) > 1
            if same_evidence or self._likeness.restates(words, _wordings(finding)):
                at = number
                break
        if at is not None:
            old = self._findings[at]
            self._findings[at] = old._replace(text=text, paths=scope[0] or old.paths, keywords=scope[1])
        elif not (self._is_known(words, self._known) or all(note.key in self._past.used for note in cited)):
            self._findings.append(Finding(text, tuple(cited), text, *scope))

    def _take_insight(self, suggestion: Suggestion, cited: Sequence[Note]) -> None:
        text, earlier = _without_unconfirmed(suggestion, cited), [*self._insights, *self.report.insights]
        if not self._is_known(words_of(text), [*(each.text for each in earlier), *self._past.insights]):
            name = shelf.free_name(text, {insight.name for insight in earlier})
            quotes = tuple(note.quoted for note in cited[:_EVIDENCE])
            streams = suggestion.listed("workstreams")
            self.report.insights.append(Insight(name, "pending", filing.flat(text), str(date.today()), streams, quotes))

    def _is_known(self, words: Words, texts: Sequence[str]) -> bool:
        return self._likeness.restates(words, [words_of(text) for text in texts])

    def save(self) -> Report:
        """Write the proposals and the report, unless there is nothing new."""
        report, files = self.report, {}
        taken = {use.rule.name.casefold() for use in self._rules}
        for finding in self._findings:
            text, gist = one_line(mask(finding.text), 700), one_line(mask(finding.gist), 700)
            name = shelf.free_name(gist, taken)
            taken.add(name)
            report.rules[name] = finding._replace(text=text, gist=gist)
            more = {"date": report.day, "evidence": reports.quotes(finding.notes, _EVIDENCE)}
            rule = Rule(name, text, "proposed", finding.paths, finding.keywords)
            files[rulebook.path_of(name)] = rulebook.render(rule, more)
        files |= {insights.path_of(insight.name): insights.render(insight) for insight in report.insights}
        if files or report.commits or report.agent:
            report.path = f"{reports.FOLDER}/{shelf.free_name(str(report.day), self._past.names)}.md"
            files[report.path] = reports.render(report)
            if shelf.save(self.root, files, f"Record the audit of {report.day}"):
                report.remarks.append("A run is live here, so the files will appear when its current iteration ends.")
        return report


def agent_label(consultant: Consultant) -> str:
    """Raises if the agent is not installed."""
    return agents.choose(consultant.name, consultant.command, config.load(consultant.root)).label


def _repositories(here: Path, others: Sequence[Path]) -> list[Repo]:
    """The first is the one that gets the proposals: this one, or outside any, the first that was named."""
    home = Repo.find(here) if others else Repo.open(here)
    repos = {repo.root: repo for repo in [*filter(None, [home]), *(Repo.open(path.resolve()) for path in others)]}
    if not next(iter(repos.values())).resolve("HEAD") and len(repos) == 1:
        raise ClewError("This repository has no commit yet, so there is no history to audit.")
    return list(repos.values())


def _prefixes(repos: Sequence[Repo]) -> list[str]:
    names = [repo.root.name for repo in repos]
    return [
        "",
        *(f"{r.root.name if names.count(r.root.name) == 1 else '/'.join(r.root.parts[-2:])}: " for r in repos[1:]),
    ]


def _wordings(finding: Finding) -> list[Words]:
    return [words_of(text) for text in dict.fromkeys([finding.gist, *(note.text for note in finding.notes[-10:])])]


def _scope(suggestion: Suggestion) -> tuple[tuple[str, ...], tuple[str, ...]]:
    try:
        globs.select([], suggestion.listed("paths"))
    except ClewError:
        return (), suggestion.listed("keywords")
    return suggestion.listed("paths"), suggestion.listed("keywords")


def _without_unconfirmed(suggestion: Suggestion, cited: Sequence[Note]) -> str:
    text = suggestion.wording
    for name in re.findall(r"(?i)\bcommits? `?([\da-f]{7,64})\b", text):
        if not any(note.commit.startswith(name) for note in cited):
            text = text.replace(name, "(not found)")
    return text
