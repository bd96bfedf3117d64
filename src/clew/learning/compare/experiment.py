"""Running a comparison: each arm in turn, in clones, until the runs are done or something stops them."""

import json
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

from clew.base.errors import ClewError, describe
from clew.base.events import Event, Events
from clew.base.files import write_atomic
from clew.base.secrets import mask
from clew.base.stopping import StopSwitch
from clew.base.text import one_line
from clew.base.usage import Usage
from clew.learning.compare import arms, plot
from clew.learning.compare.arms import Effort
from clew.learning.compare.clone import ArmClone, open_clone
from clew.learning.compare.results import Results, Trial
from clew.learning.compare.terms import ComparisonTerms
from clew.memory import skills

RESULTS, PLOT = "results.json", "plot.svg"
Progress = Callable[[str, int, Event | Trial | None], None]
"""Takes the arm, the run, and what happened: None as it starts, its events, and then the trial."""


class Experiment:
    """One comparison. `results` fills as it runs, and is saved in `folder`."""

    def __init__(self, terms: ComparisonTerms, folder: Path | None, progress: Progress) -> None:
        self.folder = folder or terms.repo.store.comparisons / time.strftime("%Y-%m-%d-%H%M%S")
        if any((self.folder / name).exists() for name in (RESULTS, PLOT)):
            raise ClewError(f"{self.folder} holds an earlier comparison.", "Name another folder with --out.")
        self._terms, self._progress, self._spent = terms, progress, Usage()
        options, scope = terms.options, terms.scope
        self.results = Results(
            plan=scope.plan.name,
            commit=terms.commit,
            agent=terms.agent.label,
            model=options.model,
            runs=terms.runs,
            max_cost_usd=options.max_cost,
            max_tokens=options.max_tokens,
            checks=len(scope.measures),
            hidden_checks=len(terms.judges),
            caveats=list(terms.caveats()),
        )

    def run(self) -> None:
        """If this raises after anything was spent, the runs that did finish have been saved."""
        self.folder.mkdir(parents=True, exist_ok=True)
        self._in_a_clone("fresh", self._check_clone)
        try:
            for run in range(1, self._terms.runs + 1):
                # Taking turns to go first spreads a warm prompt cache, or a provider's bad hour, over both arms.
                for arm in ("fresh", "long") if run % 2 else ("long", "fresh"):
                    self._progress(arm, run, None)
                    self._in_a_clone(arm, partial(self._run_trial, arm, run))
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

    def _in_a_clone(self, arm: str, work: Callable[[ArmClone], None]) -> None:
        scope = self._terms.scope
        stop_switch = StopSwitch() if arm == "fresh" else arms.StopOnFirstSignal()
        plan = scope.plan.encode() if arm == "fresh" else scope.text.encode()
        with stop_switch.listening(), open_clone(self._terms, plan, stop_switch) as clone:
            _abort_if_signalled(stop_switch)
            work(clone)
            _abort_if_signalled(stop_switch)

    def _check_clone(self, clone: ArmClone) -> None:
        """Find out before anything is spent whether the checks can run in a clone, and how many pass already."""
        for task in self._terms.scope.tasks:
            if task.phase and task.phase.fields.skill:
                skills.find(clone.repo.root, task.phase.fields.skill)
        score = clone.score()
        self.results.passed_before = score.passed
        if missing := next((result for result in score.failures if result.missing), None):
            cause = f"`{missing.missing}` is not installed, so `{one_line(missing.command, 80)}` cannot run in a clone."
            raise ClewError(cause, "Install it, or give the plan a `Setup` line that does.")

    def _run_trial(self, arm: str, run: int, clone: ArmClone) -> None:
        terms, effort, started = self._terms, Effort(), time.monotonic()
        clone.stop_switch.deadline = time.time() + terms.max_time if terms.max_time else None
        emit = Events(lambda event: self._progress(arm, run, event))
        try:
            (arms.fresh if arm == "fresh" else arms.long)(clone, emit, effort)
        finally:
            self._spent = self._spent.plus(effort.usage)
        seconds, usage = round(time.monotonic() - started, 2), effort.usage
        _abort_if_signalled(clone.stop_switch)
        score = clone.score()
        hidden = clone.run_hidden_checks() if terms.judges else None
        _abort_if_signalled(clone.stop_switch)
        counted = terms.agent.reports_tokens
        trial = Trial(
            arm=arm,
            run=run,
            checks_passed=score.passed,
            hidden_passed=hidden,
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


def _abort_if_signalled(stop_switch: StopSwitch) -> None:
    """A run that a person cut short would count against its arm, so it is left out."""
    if stop_switch.signal_number:
        raise ClewError(
            "Stopped by a signal. The unfinished run is not counted.", exit_code=128 + stop_switch.signal_number
        )
