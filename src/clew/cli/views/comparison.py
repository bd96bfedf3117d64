"""A comparison's terms, progress and results, for a person."""

import json
from collections.abc import Sequence
from pathlib import Path

import click

from clew import units
from clew.cli.views.text import say
from clew.compare.experiment import PLOT, RESULTS
from clew.compare.results import ARMS, FEWEST_RUNS, Results, Row, Spread, Trial
from clew.compare.terms import Terms
from clew.events import Event
from clew.text import count, one_line, some


def show_terms(terms: Terms, results: Results, *, err: bool) -> None:
    agent = f"{results.agent} ({results.model})" if results.model else results.agent
    hidden = f" and {count(results.hidden_checks, 'hidden check')}" if results.hidden_checks else ""
    say(
        f"{agent} will do {results.plan} from commit {results.commit[:10]}, {count(terms.runs, 'time')} as the loop and"
        f" {count(terms.runs, 'time')} as one long session, scored by {count(results.checks, 'check')}{hidden}.",
        err=err,
    )
    few = [f"Fewer than {FEWEST_RUNS} runs will be too few to tell a difference from chance."]
    for line in [*results.caveats, *(few if terms.runs < FEWEST_RUNS else [])]:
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
        click.echo(json.dumps(results.to_json(), indent=2))
    elif rows:
        say()
        table = [
            ["", *ARMS.values(), "Difference"],
            *([r.title, *(_cell(r, arm) for arm in ARMS), r.verdict] for r in rows),
        ]
        _table([line[:-1] for line in table] if results.too_few else table)
        before = f"Before any work, {results.passed_before:,} of {count(results.checks, 'check')} passed."
        say((f"\nEach cell is the mean ± standard deviation, and (least to most) where runs differ. {before}", "dim"))
        for arm in ARMS:
            if restored := sorted({path for trial in results.trials if trial.arm == arm for path in trial.restored}):
                say((f"The {arm} arm changed protected files, which were put back: {some(restored)}.", "yellow"))
        say((results.conclusion, "yellow" if results.too_few else ""))
    spent = "" if results.spent_usd is None else f"It spent {units.dollars(results.spent_usd)}. "
    say(f"{spent}Saved {folder / RESULTS}" + (f" and {folder / PLOT}" if rows else ""), err=as_json)


def _cell(row: Row, arm: str) -> str:
    spread, show = Spread.of(row.values[arm]), row.measure.show
    if spread.sd is None:
        return show(spread.mean)
    reach = f" ({show(spread.min)} to {show(spread.max)})" if show(spread.min) != show(spread.max) else ""
    return f"{show(spread.mean)} ± {show(spread.sd)}{reach}"


def _table(lines: Sequence[Sequence[str]]) -> None:
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    for at, line in enumerate(lines):
        text = "   ".join(cell.ljust(width) for cell, width in zip(line, widths, strict=True))
        say((text.rstrip(), "" if at else "bold"))
