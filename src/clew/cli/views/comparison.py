"""What `clew compare` prints: its terms, its progress and its results."""

from collections.abc import Sequence
from pathlib import Path

from clew.base import units
from clew.base.events import Event
from clew.base.text import count, one_line, some
from clew.cli.views.text import print_json, say
from clew.learning.compare.experiment import PLOT, RESULTS
from clew.learning.compare.results import ARMS, FEWEST_RUNS, MeasureRow, Results, Spread, Trial
from clew.learning.compare.terms import ComparisonTerms


def show_terms(terms: ComparisonTerms, results: Results, *, err: bool) -> None:
    agent = f"{results.agent} ({results.model})" if results.model else results.agent
    hidden = f" and {count(results.hidden_checks, 'hidden check')}" if results.hidden_checks else ""
    say(
        f"{agent} will run {results.plan} from commit {results.commit[:10]}: {count(terms.runs, 'time')} with fresh"
        f" contexts and {count(terms.runs, 'time')} as one long session. Each run is scored by"
        f" {count(results.checks, 'check')}{hidden}.",
        err=err,
    )
    caveats = [*results.caveats]
    if terms.runs < FEWEST_RUNS:
        caveats.append(f"Fewer than {FEWEST_RUNS} runs will be too few to tell a difference from chance.")
    for line in caveats:
        say((f"- {line}", "dim"), err=err)
    say((terms.spending(), "bold"), err=err)


def show_progress(arm: str, run: int, news: Event | Trial | None) -> None:
    if news is None:
        say((f"\nRun {run}: {ARMS[arm].lower()}", "bold"), err=True)
    elif isinstance(news, Trial):
        cost = "" if news.cost_usd is None else f", {units.dollars(news.cost_usd)}"
        took = f"{count(news.checks_passed, 'check')} passed in {units.duration(news.seconds)}{cost}"
        say(f"  {took}. {one_line(news.ending, 160)}", err=True)
    elif news.event == "result":
        say((f"  Iteration {news.data.get('iteration')}: {news.data['action']} {news.data['result']}", "dim"), err=True)
    elif news.event == "waiting" or (arm, news.event) == ("long", "notice"):
        say((f"  {news.text}", "dim"), err=True)


def show_results(results: Results, folder: Path, as_json: bool) -> None:
    rows = results.rows()
    if as_json:
        print_json(results.to_json())
    elif rows:
        say()
        table = [
            ["", *ARMS.values(), "Difference"],
            *([r.title, *(_cell(r, arm) for arm in ARMS), r.verdict] for r in rows),
        ]
        _table([line[:-1] for line in table] if results.too_few else table)
        before = f"Before any work, {results.passed_before:,} of {count(results.checks, 'check')} passed."
        say((f"\nEach cell is the mean ± standard deviation, with the range if runs differ. {before}", "dim"))
        for arm in ARMS:
            if restored := sorted({path for trial in results.trials if trial.arm == arm for path in trial.restored}):
                say((f"The {arm} arm changed protected files, which were restored: {some(restored)}.", "yellow"))
        say((results.conclusion, "yellow" if results.too_few else ""))
    spent = "" if results.spent_usd is None else f"It spent {units.dollars(results.spent_usd)}. "
    say(f"{spent}Saved {folder / RESULTS}" + (f" and {folder / PLOT}" if rows else ""), err=as_json)


def _cell(row: MeasureRow, arm: str) -> str:
    spread, show = Spread.of(row.values[arm]), row.measure.show
    if spread.sd is None:
        return show(spread.mean)
    value_range = f" ({show(spread.min)} to {show(spread.max)})" if show(spread.min) != show(spread.max) else ""
    return f"{show(spread.mean)} ± {show(spread.sd)}{value_range}"


def _table(lines: Sequence[Sequence[str]]) -> None:
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    for at, line in enumerate(lines):
        text = "   ".join(cell.ljust(width) for cell, width in zip(line, widths, strict=True))
        say((text.rstrip(), "" if at else "bold"))
