"""`clew audit`: read the history, propose what recurs, and write a report.

Recurrence is always counted over the whole period, since a lesson may come once before an audit and once after. Only
the report, and what an agent is given to read, start where the last audit ended.
"""

import re
import time
from collections.abc import Sequence
from datetime import date
from functools import cached_property
from itertools import chain
from pathlib import Path

from clew.agents.consultant import Consultant
from clew.base import globs
from clew.base.errors import ClewError
from clew.base.secrets import mask
from clew.base.text import count, one_line
from clew.engine.steering.control import refuse_own_agent
from clew.learning import (
    citations,
    consulting,
    evidence,
    insights,
    merging,
    reports,
    rule_files,
    rulebook,
    skill_edits,
    written,
)
from clew.learning.consulting import Reading, Suggestion
from clew.learning.evidence import Observation, RepoHistory
from clew.learning.findings import Finding, Findings
from clew.learning.insights import Insight
from clew.learning.reports import AuditReport
from clew.learning.similarity import Similarity, Words, words_of
from clew.memory import filing
from clew.memory.rules import Rule
from clew.repo.git import Repo

_MAX_RULES = 50
_MAX_SUGGESTIONS = 20
_MAX_QUOTES = 10
_MAX_EARLIER_AUDITS = 200


class Audit:
    """One audit. Creating it reads the history, `consult` adds an agent's suggestions, and only `save` writes."""

    def __init__(self, here: Path, others: Sequence[Path] = (), period: float | None = None) -> None:
        repos = _repositories(here, others)
        refuse_own_agent(repos[0])
        self.root, self._since = repos[0].root, time.time() - period if period else 0
        self._earlier, self._rules = reports.past(self.root), rulebook.listing(self.root)
        rule_files.refuse([*rulebook.faults(self.root), *insights.faults(self.root)])  # Or it might propose them again.
        self._insights = insights.load(self.root)
        self._histories: list[RepoHistory] = []
        seen: set[str] = set()
        for repo, prefix in zip(repos, _prefixes(repos), strict=True):
            record = evidence.gather(repo, prefix, self._since, seen)
            written.add_notes(record)
            self._histories.append(record)
        own = Findings(self._histories[:1])
        self._similarity, self._new_commits = own.similarity, self._commits_after(self._earlier.through)
        self._known = [*(use.rule.text for use in self._rules), *self._earlier.proposed]
        self.report = self._new_report()
        self._read_skill_edits()
        self._findings = self._to_propose(own.all())

    def _commits_after(self, ends: Sequence[str]) -> set[str]:
        """The commits made after `ends`, without those that only record an audit's own files."""
        new = set()
        for record in self._histories:
            earlier = [] if self._since else [f"^{end}" for end in ends[-_MAX_EARLIER_AUDITS:]]
            later = set(record.repo.git("rev-list", "--ignore-missing", "HEAD", *earlier, "--").split())
            for commit in record.commits:
                own = commit.files and all(path.startswith(".clew/") for path in commit.files)
                if commit.id in later and (commit.id in record.iterations or not own):
                    new.add(commit.id)
        return new

    def _new_report(self) -> AuditReport:
        done = [
            (r.prefix, iteration)
            for r in self._histories
            for iteration in r.iterations.values()
            if iteration.commit in self._new_commits
        ]
        period = f"since the audit of {self._earlier.names[-1][:10]}" if self._earlier.names else "from the start"
        if self._since:
            period = f"since {time.strftime('%Y-%m-%d %H:%M', time.localtime(self._since))}"
        notes = (note for record in self._histories for note in record.notes if note.commit in self._new_commits)
        return AuditReport(
            date.today(),
            [record.prefix.rstrip(": ") or record.repo.root.name for record in self._histories],
            period,
            through=[head for record in self._histories if (head := record.repo.resolve("HEAD"))],
            commits=len(self._new_commits),
            iterations=len(done),
            failed=sum(
                iteration.result not in ("done", "awaiting", "split", "kept", "unchanged") for _, iteration in done
            ),
            plans=len({(prefix, iteration.plan) for prefix, iteration in done}),
            events=[note for note in notes if note.kind in ("revert", "budget", "skill")],
            unused=[use.rule.name for use in self._rules if use.rule.status == "active" and not use.uses and done],
        )

    def _read_skill_edits(self) -> None:
        """Only those that the report lists, since each takes several calls of git."""
        repos = {record.prefix: record.repo for record in self._histories}
        for note in self.report.listed("skill"):
            self.report.skill_edits[note.commit] = skill_edits.read(repos[note.prefix], note.commit)

    def _to_propose(self, own: list[Finding]) -> list[Finding]:
        """This repository's findings are judged as if it were alone, and come first, so that no other displaces one.

        Next come those that have any of their evidence here.
        """
        known, found = [words_of(text) for text in self._known], own
        fresh = self._not_yet_proposed(own, known, self._similarity, _MAX_RULES)
        self._note_ignored_rules(own, self._similarity)
        if others := self._histories[1:]:
            together = Findings(self._histories)
            pairs = ([self._histories[0], record] for record in others if len(others) > 1)
            searches = chain(map(Findings, pairs), [together], (Findings([record]) for record in others))
            further = [finding for search in searches for finding in search.all()]
            further.sort(key=lambda finding: all(note.prefix for note in finding.notes))
            found = merging.merged(own, further, together.similarity)
            added = self._not_yet_proposed(found[len(own) :], known, together.similarity, _MAX_RULES - len(fresh))
            fresh += [len(own) + at for at in added]
            self._note_ignored_rules(found, together.similarity)
        if len(fresh) > _MAX_RULES:
            self.report.remarks.append(f"The next audit will propose {len(fresh) - _MAX_RULES:,} more.")
        return [found[at] for at in fresh[:_MAX_RULES]]

    def _not_yet_proposed(
        self, findings: Sequence[Finding], known: list[Words], similarity: Similarity, room: int
    ) -> list[int]:
        """The positions of the findings that no audit has proposed yet. The first `room` of them are added to `known`.

        A rule of any status counts, even if its file was deleted.
        """
        fresh = []
        for at, finding in enumerate(findings):
            if finding.paths:  # These all read alike, and differ in their files.
                if finding.gist not in self._known:
                    fresh.append(at)
                continue
            wordings = _wordings(finding)
            used = any(note.key in self._earlier.used for note in finding.notes)
            if not used and not any(similarity.restates(words, wordings) for words in known):
                fresh.append(at)
                if len(fresh) <= room:
                    known.append(wordings[0])
        return fresh

    def _note_ignored_rules(self, findings: Sequence[Finding], similarity: Similarity) -> None:
        """Report what came up again although its rule was in the prompt."""
        active = {use.rule.name: words_of(use.rule.text) for use in self._rules if use.rule.status == "active"}
        for finding in (finding for finding in findings if active and not finding.paths):
            wordings = _wordings(finding)
            for name in (name for name, words in active.items() if similarity.restates(words, wordings)):
                if again := [note for note in finding.notes if self._prompt_had_rule(name, note.commit)]:
                    self.report.despite[name] = list(dict.fromkeys([*self.report.despite.get(name, ()), *again]))

    def _prompt_had_rule(self, rule: str, commit: str) -> bool:
        """Whether this is a new iteration whose prompt had the rule."""
        iteration = self._histories[0].iterations.get(commit)
        return bool(iteration and commit in self._new_commits and rule in iteration.rules)

    @cached_property
    def reading(self) -> Reading | None:
        """The history that no agent has read in an earlier audit. None if there is nothing to ask."""
        found = consulting.reading(self._histories, self._commits_after(self._earlier.agent_through))
        return found if found.commits or self._findings else None

    def consult(self, consultant: Consultant) -> None:
        """Have an agent word the rules and find insights. If this raises, the audit can still be saved."""
        if not self.reading:
            return
        known = [f"{use.rule.status} rule: {use.rule.text}" for use in self._rules]
        known += [f"{insight.status} insight: {insight.text}" for insight in self._insights]
        known += [f"proposed earlier: {text}" for text in reversed([*self._earlier.proposed, *self._earlier.insights])]
        with consultant.project_copy() as copy:

            def ask(prompt: str) -> str:
                return consultant.ask(prompt, role="audit", copy=copy)

            suggestions = consulting.consult(ask, self.reading, self._findings, known)
        self.report.agent = consultant.agent().label
        asked, unfounded = len(self._findings), 0
        for suggestion in suggestions[: asked + _MAX_SUGGESTIONS]:
            cited = citations.quotations(suggestion.wording, suggestion.cited, self._histories, self._findings)
            if not cited:
                unfounded += 1
            elif suggestion.kind == "rule":
                self._take_rule(suggestion, cited, asked)
            else:
                self._take_insight(suggestion, cited)
        if unfounded:
            self.report.remarks.append(f"Left out {count(unfounded, 'suggestion')} that cited no commit that exists.")
        if self.reading.left_out:
            self.report.remarks.append(f"The agent read only the newest {consulting.MAX_CHUNKS} chunks of the history.")

    def _take_rule(self, suggestion: Suggestion, cited: Sequence[Observation], asked: int) -> None:
        """Reword the finding that a suggestion is about, or add it as a new one. The prompt had `asked` findings."""
        text = _without_unconfirmed(suggestion, cited)
        paths, keywords = _valid_paths(suggestion), suggestion.listed("keywords")
        words = words_of(text)
        named = re.match(r"\W*F?(\d{1,4})\b", suggestion.details.get("finding", ""), re.I)
        index = int(named[1]) - 1 if named and 0 < int(named[1]) <= asked else None
        for number, finding in enumerate(self._findings if index is None else ()):
            if citations.rest_on(finding, cited) or self._similarity.restates(words, _wordings(finding)):
                index = number
                break
        if index is not None:
            old = self._findings[index]
            self._findings[index] = old._replace(text=text, paths=paths or old.paths, keywords=keywords)
        elif not (self._is_known(words, self._known) or all(note.key in self._earlier.used for note in cited)):
            self._findings.append(Finding(text, tuple(cited), gist=text, paths=paths, keywords=keywords))

    def _take_insight(self, suggestion: Suggestion, cited: Sequence[Observation]) -> None:
        text, earlier = _without_unconfirmed(suggestion, cited), [*self._insights, *self.report.insights]
        if not self._is_known(words_of(text), [*(each.text for each in earlier), *self._earlier.insights]):
            name = rule_files.free_name(text, {insight.name for insight in earlier})
            quotes = tuple(note.quoted for note in cited[:_MAX_QUOTES])
            streams = suggestion.listed("workstreams")
            self.report.insights.append(Insight(name, "pending", filing.flat(text), str(date.today()), streams, quotes))

    def _is_known(self, words: Words, texts: Sequence[str]) -> bool:
        return self._similarity.restates(words, [words_of(text) for text in texts])

    def save(self) -> AuditReport:
        """Write the proposals and the report, unless there is nothing new."""
        report, files = self.report, {}
        taken = {use.rule.name.casefold() for use in self._rules}
        for finding in self._findings:
            text, gist = one_line(mask(finding.text), 700), one_line(mask(finding.gist), 700)
            name = rule_files.free_name(gist, taken)
            taken.add(name)
            report.rules[name] = finding._replace(text=text, gist=gist)
            more = {"date": report.day, "evidence": reports.quotes(finding.notes, _MAX_QUOTES)}
            rule = Rule(name, text, "proposed", finding.paths, finding.keywords)
            files[rulebook.path_of(name)] = rulebook.render(rule, more)
        files |= {insights.path_of(insight.name): insights.render(insight) for insight in report.insights}
        if files or report.commits or report.agent:
            report.path = f"{reports.FOLDER}/{rule_files.free_name(str(report.day), self._earlier.names)}.md"
            files[report.path] = reports.render(report)
            if rule_files.save(self.root, files, f"Record the audit of {report.day}"):
                report.remarks.append("A run is live here, so the files will appear when its current iteration ends.")
        return report


def _repositories(here: Path, others: Sequence[Path]) -> list[Repo]:
    """The first gets the proposals. It is the repository that holds `here`, or else the first of `others`."""
    home = Repo.find(here) if others else Repo.open(here)
    repos = {repo.root: repo for repo in [*filter(None, [home]), *(Repo.open(path.resolve()) for path in others)]}
    if not next(iter(repos.values())).resolve("HEAD") and len(repos) == 1:
        raise ClewError("This repository has no commit yet, so there is no history to audit.")
    return list(repos.values())


def _prefixes(repos: Sequence[Repo]) -> list[str]:
    """What marks each repository's evidence: nothing for the first, and for the others a name that tells them apart."""
    names = [repo.root.name for repo in repos]
    prefixes = [""]
    for root in (repo.root for repo in repos[1:]):
        name = root.name if names.count(root.name) == 1 else "/".join(root.parts[-2:])
        prefixes.append(f"{name}: ")
    return prefixes


def _wordings(finding: Finding) -> list[Words]:
    return [words_of(text) for text in dict.fromkeys([finding.gist, *(note.text for note in finding.notes[-10:])])]


def _valid_paths(suggestion: Suggestion) -> tuple[str, ...]:
    """Its globs, or none if any of them is malformed."""
    try:
        globs.select([], suggestion.listed("paths"))
    except ClewError:
        return ()
    return suggestion.listed("paths")


def _without_unconfirmed(suggestion: Suggestion, cited: Sequence[Observation]) -> str:
    """The suggestion's wording, without the ids of commits that do not exist."""
    text = suggestion.wording
    for name in re.findall(r"(?i)\bcommits? `?([\da-f]{7,64})\b", text):
        if not any(note.commit.startswith(name) for note in cited):
            text = text.replace(name, "(not found)")
    return text
