"""What a report plots for each iteration: progress, cost and prompt size."""

from collections.abc import Callable
from typing import NamedTuple

from clew.base import units
from clew.base.plot import Plot
from clew.report.model import IterationSummary, PlanReport


class Figure(NamedTuple):
    title: str
    summary: str
    """The main number, which is also what a screen reader gets."""
    plot: Plot


def figures(report: PlanReport) -> list[Figure]:
    kinds = (_cost, _prompt_size) if report.loop else (_progress, _cost, _prompt_size)
    return [figure(report) for figure in kinds] if report.iterations else []


def _progress(report: PlanReport) -> Figure:
    steps, columns = report.iterations, _columns(report)
    highest = max(report.total, *(max(step.total, step.done) for step in steps))
    plot = Plot(columns, highest, "{:,.0f}".format, whole=True)
    # Criteria are ticked after the last iteration, so the line ends where the plan stands now.
    done = [*((step.number, step.done) for step in steps), (columns.stop, report.done)]
    plot.steps("goal", [(step.number, step.total) for step in steps])
    plot.steps("area", done, filled=True)
    plot.steps("line", done)
    return Figure("Progress", f"{report.done:,} of {report.total:,} done", plot)


def _cost(report: PlanReport) -> Figure:
    """In dollars if the agent reported any, else in tokens, else in time."""
    if any(step.cost_usd for step in report.iterations):
        plot = _bars(report, lambda step: step.cost_usd or 0, units.dollars)
        return Figure("Cost", f"{units.dollars(report.usage.cost_usd or 0)} in total", plot)
    if any(step.tokens for step in report.iterations):
        plot = _bars(report, lambda step: step.tokens, lambda n: units.tokens(round(n)).replace(".0", ""), whole=True)
        return Figure("Cost in tokens", f"{units.tokens(report.usage.tokens)} tokens in total", plot)
    plot = _bars(report, lambda step: step.seconds, "{:g}s".format)
    return Figure("Time", f"{units.duration(report.seconds)}; no cost was reported", plot)


def _prompt_size(report: PlanReport) -> Figure:
    largest = max(step.prompt_bytes for step in report.iterations) / 1_000
    plot = _bars(report, lambda step: step.prompt_bytes / 1_000, "{:g} kB".format)
    return Figure("Prompt size", f"{largest:,.1f} kB at most" if largest else "no agent was called", plot)


def _bars(
    report: PlanReport, value: Callable[[IterationSummary], float], label: Callable[[float], str], whole: bool = False
) -> Plot:
    plot = Plot(_columns(report), max(map(value, report.iterations)), label, whole=whole)
    plot.bars("bars", [(step.number, value(step)) for step in report.iterations if not step.refused])
    plot.bars("bars refused", [(step.number, value(step)) for step in report.refused])
    return plot


def _columns(report: PlanReport) -> range:
    return range(report.iterations[0].number, report.iterations[-1].number + 1)
