"""Counting calls on other machines against the run's budgets, before they are billed."""

import math
from functools import reduce

from clew.loop.bench import Bench
from clew.loop.calls import Call, Caller
from clew.usage import Usage


def hold(caller: Caller, call: object, usage: Usage | None) -> None:
    """Note what a call has used so far, or with None that it is over. Calls made here keep within the rest."""
    if usage is None:
        caller._live.pop(id(call), None)
    else:
        caller._live[id(call)] = usage


def used(caller: Caller) -> Usage:
    """By calls that have ended and by those in flight."""
    return reduce(Usage.plus, list(caller._live.values()), caller.spent)


def left(bench: Bench, call: Call | None) -> tuple[float, float]:
    """Dollars and tokens, under the tightest of this run's and the plan's limits."""
    if not call:
        return math.inf, math.inf
    options, total = bench.options, used(bench.caller)
    cost = min(call.cost_ceiling, math.inf if options.max_cost is None else options.max_cost)
    tokens = min(call.token_ceiling, math.inf if options.max_tokens is None else options.max_tokens)
    return cost - (total.cost_usd or 0), tokens - total.tokens
