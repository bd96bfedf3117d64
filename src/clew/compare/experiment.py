"""Running a comparison: each arm in turn, in clones, until the runs are done or something stops them."""

import json
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

from clew import skills
from clew.compare import arms, plot
from clew.compare.arms import Effort
from clew.compare.clone import Clone, open_clone
from clew.compare.results import Results, Trial
from clew.compare.terms import Terms
from clew.errors import ClewError, describe
from clew.events import Event, Events
from clew.files import write_atomic
from clew.loop.halting import Brake
from clew.secrets import mask
from clew.text import one_line
from clew.usage import Usage

RESULTS, PLOT = "results.json", "plot.svg"
Progress = Callable[[str, int, Event | Trial | None], None]
"""Takes the arm, the run, and what happened: None as it starts, its events, and then the trial."""


class Experiment:
    def __init__(self, terms: Terms, folder: Path | None, progress: Progress) -> None:
        self.folder = folder or terms.repo.store / "compare" / time.strftime("%Y-%m-%d-%H%M%S")
        if any((self.folder / name).exists() for name in (RESULTS, PLOT)):
            raise ClewError(f"{self.folder} holds an earlier comparison.", "Name another folder with --out.")
        self._terms, self._progress, self._spent = terms, progress, Usage()
        options, scope = terms.options, terms.scope
        self.results = Results(
            *(scope.plan.name, terms.commit, terms.agent.label, options.model, terms.runs),
            *(options.max_cost, options.max_tokens, len(scope.measures), len(terms.judges), [*terms.caveats()]),
        )

    def run(self) -> None:
        """If this raises after anything was spent, the runs that did finish have been saved."""
        self.folder.mkdir(parents=True, exist_ok=True)
        self._in_a_clone("fresh", self._rehearse)
        try:
            for run in range(1, self._terms.runs + 1):
                # Taking turns to go first spreads a warm prompt cache, or a provider's bad hour, over both arms.
                for arm in ("fresh", "long") if run % 2 else ("long", "fresh"):
                    self._progress(arm, run, None)
                    self._in_a_clone(arm, partial(self._trial, arm, run))
                    self._progress(arm, run, self.results.trials[-1])
        except (ClewError, OSError) as error:
            self.results.stopped = one_line(mask(error.cause if isinstance(error, ClewError) else describe(error)))
            raise
        finally:
            self.results.spent_usd = self._spent.cost_usd
            if self.results.trials:
                write_atomic(self.folder / RESULTS, f"{json.dumps(self.results.to_json(), indent=2)}\n".encode())
            if self.results.rows():
                write_atomic(self.folder / PLOT, plot.svg(self.results).encode())

    def _in_a_clone(self, arm: str, work: Callable[[Clone], None]) -> None:
        scope, brake = self._terms.scope, Brake()
        plan = scope.plan.encode() if arm == "fresh" else scope.text.encode()
        with brake.listening(), open_clone(self._terms, plan, brake) as clone:
            _heed(brake)
            work(clone)
            _heed(brake)

    def _rehearse(self, clone: Clone) -> None:
        """Find out before anything is spent whether the checks can run in a clone, and how many pass already."""
        for task in self._terms.scope.tasks:
            if task.phase and task.phase.fields.skill:
                skills.find(clone.repo.root, task.phase.fields.skill)
        score = clone.score()
        self.results.passed_before = score.passed
        if missing := next((result for result in score.failures if result.missing), None):
            cause = f"`{missing.missing}` is not installed, so `{one_line(missing.command, 80)}` cannot run in a clone."
            raise ClewError(cause, "Install it, or give the plan a `Setup` line that does.")

    def _trial(self, arm: str, run: int, clone: Clone) -> None:
        terms, effort, started = self._terms, Effort(), time.monotonic()
        clone.brake.deadline = time.time() + terms.max_time if terms.max_time else None
        emit = Events(lambda event: self._progress(arm, run, event))
        try:
            (arms.fresh if arm == "fresh" else arms.long)(clone, emit, effort)
        finally:
            self._spent = self._spent.plus(effort.usage)
        seconds, usage = round(time.monotonic() - started, 2), effort.usage
        _heed(clone.brake)
        score, hidden = clone.score(), clone.judge() if terms.judges else None
        _heed(clone.brake)
        counted = terms.agent.reports_tokens
        trial = Trial(
            *(arm, run, score.passed, hidden),
            uncached_tokens=usage.input_tokens - usage.cached_tokens if counted else None,
            cached_tokens=usage.cached_tokens if counted else None,
            output_tokens=usage.output_tokens if counted else None,
            cost_usd=usage.cost_usd,
            seconds=seconds,
            peak_context=effort.peak_context,
            agent_calls=effort.calls,
            ending=mask(effort.ending),
            failed=[one_line(mask(result.command)) for result in score.failures],
            restored=sorted(clone.restored),
        )
        self.results.trials.append(trial)


def _heed(brake: Brake) -> None:
    """A run that a person cut short would count against its arm, so it is left out."""
    if brake.signal_number:
        raise ClewError("Stopped by a signal. The run in hand is not counted.", exit_code=128 + brake.signal_number)
