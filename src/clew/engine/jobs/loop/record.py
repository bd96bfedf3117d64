"""A loop's files: `progress.md` for people and later rounds, `state.json` for programs, and a plot of any scores."""

import json
import time
from collections.abc import Mapping, Sequence

from clew.agents.pending_usage import total
from clew.base import formatters
from clew.base.errors import ClewError
from clew.base.text import one_line, some
from clew.base.usage import Usage
from clew.checks.measures import shown
from clew.engine.committing.own_files import Files, OwnFiles
from clew.engine.context import RunContext
from clew.engine.gates import Gates
from clew.engine.jobs.loop import scores
from clew.engine.jobs.loop.decide import LoopRunState
from clew.engine.jobs.loop.scores import RoundScore
from clew.engine.jobs.loop.spec import Spec
from clew.engine.jobs.loop.state import LoopState
from clew.engine.judging.model import Judgement
from clew.plan.escaping import escaped
from clew.repo.journal import Iteration

_KEPT_LINES = 40
_KEPT_SCORES = 500
_PLOT = "scores.svg"
_PRETTIER_DEFAULTS = b'{ "printWidth": 80, "tabWidth": 2, "useTabs": false }\n'


class LoopRecord:
    """`stored` is what `state.json` holds. It may be ahead of git until the next `commit`."""

    def __init__(
        self, context: RunContext, file: str, spec: Spec, commands: Sequence[str], state: LoopRunState, gates: Gates
    ) -> None:
        """`file` is the prompt's path, and `commands` are the loop's gates."""
        self._context, self._file, self._spec, self._state, self._gates = context, file, spec, state, gates
        self.paths: Sequence[str] = (
            f"{spec.folder}/progress.md",
            f"{spec.folder}/state.json",
            f"{spec.folder}/{_PLOT}",
        )
        root, runs_prettier = context.repo.root, "prettier" in " ".join([*commands, spec.command or ""])
        self._has_prettier_settings = formatters.has_prettier_settings(root) or (
            runs_prettier and (root / ".editorconfig").exists()
        )
        context.checks.reads.watched.update(self.paths)
        self.load()

    @property
    def last_iteration(self) -> int:
        return self.stored.rounds

    def load(self) -> None:
        workspace, (progress, state, _) = self._context.workspace, self.paths
        self._committed = (workspace.read(progress) or b"").decode(errors="surrogateescape")
        self._progress = self._committed or f"# Loop: {self._spec.name}\n"
        self.stored = LoopState.decode(workspace.read(state) or b"", state)
        self._earlier_file = str(self.stored.file or self._file)
        self.stored.name, self.stored.file = self._spec.name, self._file
        self._state.verified = False
        self._state.rounds = [entry for entry in self._state.rounds if entry.number <= self.stored.rounds]
        self._context.caller.pending_usage.open(workspace.repo, self._spec.folder, self.stored.spent)

    def require_own(self) -> None:
        """Two files called PROMPT.md would otherwise get each other's notes and unfinished work."""
        other = self._earlier_file
        if other != self._file and (self._context.repo.root / other).is_file():
            raise ClewError(f"{self._spec.folder} is the record of the loop in {other}.", "Name this one with --name.")

    def catch_up(self) -> None:
        self._context.take_others_commits()

    def note_edit(self) -> str:
        return "Only clew writes a loop's record."

    def _spend(self, usage: Usage) -> None:
        self.stored.usage = self.stored.spent.plus(usage)._asdict()

    def uncommitted_usage(self) -> Usage:
        self._spend(total(self._context.caller.pending_usage.take()))
        return self._context.caller.pending_usage.taken

    def add_start(self, command: str, value: float) -> None:
        """Note the measure's value on the last commit, unless that is what the last kept round scored."""
        stored = self.stored
        if stored.measure != command:
            stored.measure, stored.scores = command, []
        if [score.value for score in stored.all_scores() if score.kept][-1:] != [value]:
            stored.scores.append(RoundScore(stored.rounds, value, kept=True)._asdict())
        if (link := f"![The score of each round]({_PLOT})") not in self._progress:
            self._progress += f"\n{link}\n"

    def add_round(self, entry: Iteration, judgement: Judgement) -> None:
        stored, verdict, verification = self.stored, judgement.verdict, judgement.facts.verification
        stored.rounds, stored.saved = entry.number, "" if verdict.start_clean else entry.saved
        stored.failure = "" if verdict.result in ("done", "blocked") else f"{verdict.reason}\n{entry.output}".strip()
        stored.recent = [*stored.recent, f"Round {entry.number}, {entry.result}: {entry.note or some(entry.files)}"][
            -5:
        ]
        lessons = [*entry.said.get("Learning", ()), *(f"Dead end: {text}" for text in entry.said.get("Dead end", ()))]
        stored.learnings = [*(old for old in stored.learnings if old not in lessons), *lessons][-_KEPT_LINES:]
        facts = [("Result", entry.result), ("Changed", some(entry.files, 12) or "nothing")]
        if entry.score is not None:
            tried = one_line(
                "".join(entry.said.get("Summary", ())) or f"It changed {some(list(judgement.facts.changed))}.", 200
            )
            score = RoundScore(entry.number, entry.score, verdict.accepted, tried)
            stored.scores = [*stored.scores, score._asdict()][-_KEPT_SCORES:]
            facts.append(("Score", shown(entry.score)))
        if verification:
            facts.append(("Verifier", "passes" if verification.passed else "fails"))
        facts += [(label, text) for label, texts in entry.said.items() for text in texts]
        self.append(f"Round {entry.number}, {time.strftime('%Y-%m-%d %H:%M')}", [*facts, ("Saved as", entry.saved)])

    def append(self, title: str, facts: list[tuple[str, str]]) -> None:
        """Add a section to `progress.md`."""
        bullets = "".join(f"- {label}: {escaped(text, 1_500)}\n" for label, text in facts if text)
        self._progress += f"\n## {title}\n\n{bullets}"

    def commit(self, subject: str, body: str, trailers: Mapping[str, object], memory_files: Files) -> None:
        context, verifier = self._context, self._spec.command
        green = sorted(self._gates.green - self._gates.red_before)
        if verifier and self._state.verified:
            green.append(verifier)
        added = set(self._progress[len(self._committed) :].split("\n"))
        self._progress = formatters.shielded(self._progress, added, strict=self._has_prettier_settings)
        files = {**memory_files, **self._files(formatters.pretty_json(self.stored.to_json()))}
        own = OwnFiles(files, green, context.timeout(None), self._quieter)
        trailers = {**trailers, "Plan": self._file, "Loop": self._spec.name}
        with context.workspace.in_flight():
            context.committer.commit(own, subject, body, trailers, self._note_commit)

    def _note_commit(self, files: Files) -> None:
        self._context.caller.pending_usage.settle(self.stored.spent)
        self._committed = self._progress

    def _quieter(self) -> dict[str, bytes]:
        """The record without anything that an agent or a check has said, where a gate could read it."""
        self._progress = self._committed or f"# Loop: {self._spec.name}\n"
        return self._files(formatters.without_words(json.dumps(self.stored.to_json(), indent=2) + "\n"))

    def _files(self, state: str) -> dict[str, bytes]:
        files = {self.paths[0]: self._progress.encode(errors="surrogateescape"), self.paths[1]: state.encode()}
        if self.stored.scores:
            files[self.paths[2]] = scores.svg(self.stored.all_scores()).encode()
        if self._has_prettier_settings:  # Prettier takes the nearest, so `state.json` need not follow the project's.
            files[f"{self._spec.folder}/.prettierrc"] = _PRETTIER_DEFAULTS
        return files
