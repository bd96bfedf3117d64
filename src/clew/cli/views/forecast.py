"""What `run --dry-run` prints."""

import json
from dataclasses import asdict

from clew.base import units
from clew.base.text import count, one_line
from clew.cli.views.text import say
from clew.engine.jobs.plan.dry_run import Forecast


def show_forecast(forecast: Forecast, as_json: bool) -> None:
    if as_json:
        say(json.dumps({"event": "forecast", **asdict(forecast)}))
        return
    say(forecast.next.rstrip())
    say()
    say(("── Estimate, if every attempt succeeds ".ljust(60, "─"), "bold"))
    calls = count(forecast.agent_calls + forecast.reviews + forecast.inspections, "agent call")
    kinds = {"review": forecast.reviews, "inspect": forecast.inspections}
    others = ", ".join(f"{number} to {verb}" for verb, number in kinds.items() if number)
    reviews = f" ({others})" if others else ""
    say(f"{count(forecast.iterations, 'iteration')} and {calls}{reviews}.")
    say(f"With retries, the run would stop after at most {count(forecast.most_iterations, 'iteration')}.")
    for gate, seconds in forecast.gate_seconds.items():
        red = " It fails now." if gate in forecast.red_gates else ""
        say(f"The gate `{one_line(gate, 80)}` would take {units.duration(seconds)} in total.", (red, "yellow"))
    if forecast.about_suite:
        say(forecast.about_suite)
    for warning in forecast.warnings:
        say((warning, "yellow"))
    say(("Nothing was changed, and no agent was started.", "dim"))
