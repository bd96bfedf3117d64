"""Agent calls within a run: which agent, within what budget, and what to do when it is down."""

import math
import os
import threading
import time
from dataclasses import dataclass, field, replace
from functools import reduce
from pathlib import Path

from clew import agents, units
from clew.agents import Activity, Agent, Outage, Reply, Request
from clew.config import PROJECT_FILE, Config
from clew.errors import ClewError
from clew.events import Events
from clew.git.history import AGENT_IDENTITY
from clew.loop.halting import Brake, Halt
from clew.loop.options import Options
from clew.loop.tab import Tab
from clew.plan.state import AGENT_UNAVAILABLE, BLOCKED_NEED_HUMAN, CONTINUE
from clew.process import Guardian
from clew.usage import Price, Usage

BACK_OFF = (2, 8, 30, 120, 300, 600)
"""Seconds to wait after each overload or network failure in a row."""
LONGEST_WAIT = 24 * 3600


@dataclass
class Call:
    role: str
    prompt: str
    timeout: float
    action: str = ""
    """Its id, for events."""
    phase: str = ""
    """The key of the phase that pays for it."""
    env: dict[str, str] = field(default_factory=dict)
    agent: str | None = None
    model: str | None = None
    tools: str | None = None
    access: str = "workspace"
    """With the three before it, what the plan asks for."""
    cost_ceiling: float = math.inf
    token_ceiling: float = math.inf
    """With the one before it, the run's total at which the plan's own `Max` is reached."""
    once: bool = False
    """It was approved for one try, so it is not repeated after an outage that came part-way through."""


class OverBudget(Halt):
    pass


class Caller:
    """Shared by all of a run's workers, so that budgets and outages hold across them."""

    def __init__(self, options: Options, config: Config, emit: Events, brake: Brake) -> None:
        self._options, self._config, self._emit, self._brake = options, config, emit, brake
        self._lock = threading.Lock()
        self._live: dict[int, Usage] = {}
        self._down: dict[str, tuple[float, str]] = {}
        """By agent: until when, and why."""
        self.spent = Usage()
        self.tab = Tab()

    def agent_for(self, wanted: str | None = None, role: str = "work") -> Agent:
        """Flags come first, then the plan, then the settings."""
        options = self._options
        if role == "review" and (reviewer := options.reviewer or self._config.reviewer):
            return agents.choose(reviewer, None, self._config)
        if options.agent or options.agent_cmd is not None:
            return agents.choose(options.agent, options.agent_cmd, self._config)
        return agents.choose(wanted if wanted in agents.NAMES else None, None, self._config)

    def fallback(self) -> Agent | None:
        name = self._options.fallback or self._config.fallback
        return agents.choose(name, None, self._config) if name else None

    def require_fit(self, agent: Agent, model: str | None, *, cost: bool, tokens: bool) -> None:
        """Refuse an agent that cannot honour this run's budgets or its sandbox."""
        sandboxed = self._options.sandbox or self._config.sandbox
        if sandboxed and agent.name == "codex" and os.geteuid() == 0:
            cause = "As root, Codex cannot start its own sandbox inside clew's, and each of its commands would fail."
            raise ClewError(cause, "Run as an ordinary user.")
        priced = agent.reports_cost or (agent.reports_tokens and self._price(agent, model or self._options.model))
        if (tokens or cost) and not agent.reports_tokens:
            cause = f"A budget in dollars or tokens cannot be enforced, because {agent.label} reports neither."
            raise ClewError(cause, "Limit the run by iterations or by time instead.")
        if cost and not priced:
            fix = f"Limit tokens instead, or set prices.{agent.name} = {{input = 1.25, output = 10}} in {PROJECT_FILE}"
            raise ClewError(f"A budget in dollars cannot be enforced, because {agent.label} reports no cost.", fix)

    def bill(self, call: Call, usage: Usage) -> None:
        with self._lock:
            self.spent = self.spent.plus(usage)
        self.tab.add(id(call), (call.phase, usage))

    def hold(self, call: object, usage: Usage | None) -> None:
        """Note what a call in flight has used so far, or with None that it is over."""
        if usage is None:
            self._live.pop(id(call), None)
        else:
            self._live[id(call)] = usage

    def used(self) -> Usage:
        """By calls that have ended and by those in flight."""
        return reduce(Usage.plus, list(self._live.values()), self.spent)

    def left(self, call: Call | None) -> tuple[float, float]:
        """Dollars and tokens, under the tightest of this run's limits and the plan's."""
        if not call:
            return math.inf, math.inf
        options, total = self._options, self.used()
        cost = min(call.cost_ceiling, math.inf if options.max_cost is None else options.max_cost)
        tokens = min(call.token_ceiling, math.inf if options.max_tokens is None else options.max_tokens)
        return cost - (total.cost_usd or 0), tokens - total.tokens

    def call(self, call: Call, guardian: Guardian, cwd: Path) -> tuple[Agent, Reply]:
        """Outages are waited out here, so they cost no attempt and no iteration."""
        usage, failures = Usage(), 0
        while True:
            agent = self._available(call)
            reply = self._once(agent, call, guardian, cwd)
            usage = usage.plus(reply.usage)
            if reply.ending == "stopped":
                self._brake.check()
            if reply.ending in ("budget", "stopped"):
                raise OverBudget(CONTINUE, "The budget ran out during an agent's call.")
            if not reply.outage:
                self._keep_reserve(agent, reply)
                return agent, replace(reply, usage=usage)
            self._mark_down(agent, reply.outage, failures)
            failures += 1
            if call.once and reply.usage.tokens:
                raise Halt(
                    AGENT_UNAVAILABLE, f"{self._down[agent.name][1]} An approved action is not repeated unasked."
                )

    def _once(self, agent: Agent, call: Call, guardian: Guardian, cwd: Path) -> Reply:
        options = self._options

        def on_activity(activity: Activity) -> None:
            self.hold(call, activity.usage)
            self.tab.run_up(id(call), (call.phase, activity.usage))
            used = {"tokens": activity.usage.tokens, "cost_usd": activity.usage.cost_usd}
            self._emit("activity", activity.text, action=call.action, **used)

        def should_stop() -> bool:
            # A call keeps to its own share. This covers what other workers have spent since it began.
            return self._brake.now() or (options.jobs > 1 and min(self.left(call)) < 0)

        self._brake.check()
        cost, tokens = self.left(call)
        if min(cost, tokens) <= 0:
            raise OverBudget(CONTINUE, "The budget is spent.")
        model, tools = self._model_and_tools(agent, call)
        request = Request(
            *(call.prompt, call.role, cwd, call.env | AGENT_IDENTITY, call.access, tools, model, call.timeout),
            max_cost=None if cost == math.inf else cost,
            max_tokens=None if tokens == math.inf else int(tokens),
            price=self._price(agent, model),
            allow_overage=options.allow_overage or self._config.allow_overage,
        )
        try:
            reply = agents.call(agent, request, guardian, on_activity=on_activity, should_stop=should_stop)
        finally:
            self.hold(call, None)
        self.bill(call, reply.usage)
        if cost != math.inf and reply.usage.tokens and reply.usage.cost_usd is None:
            fix = f"Set prices.{agent.name} in {PROJECT_FILE}, or limit tokens instead."
            raise Halt(
                BLOCKED_NEED_HUMAN, f"{agent.label} gave no cost for this model, so the budget cannot hold. {fix}"
            )
        return reply

    def _model_and_tools(self, agent: Agent, call: Call) -> tuple[str | None, str | None]:
        """These are names of one CLI's, so another that stands in for it must not get them."""
        if agent.name != self.agent_for(call.agent).name:
            return None, None
        planned = call.agent in (None, agent.name)
        configured = self._config.model if self._config.agent in (None, agent.name) else None
        return self._options.model or (call.model if planned else None) or configured, call.tools if planned else None

    def _price(self, agent: Agent, model: str | None) -> Price | None:
        prices = self._config.prices
        return prices.get(model or self._config.model or "") or prices.get(agent.name)

    def _available(self, call: Call) -> Agent:
        """The first choice if it is up, else the fallback, else whichever comes back first, once it has."""
        try:
            choices = [self.agent_for(call.agent, call.role), *filter(None, [self.fallback()])]
        except ClewError as error:
            raise Halt(AGENT_UNAVAILABLE, "A reviewer is needed. " * (call.role == "review") + str(error)) from None
        now = time.time()
        agent = min(choices, key=lambda choice: max(self._down.get(choice.name, (0, ""))[0], now))
        until, why = self._down.get(agent.name, (0, ""))
        if until > time.time():
            if until > min(time.time() + LONGEST_WAIT, self._brake.deadline or math.inf):
                raise Halt(AGENT_UNAVAILABLE, " ".join(dict.fromkeys(self._down[each.name][1] for each in choices)))
            clock = time.strftime("%H:%M:%S", time.localtime(until))
            self._emit("waiting", f"{why} Waiting {units.duration(until - time.time())}, until {clock}.", until=until)
            self._brake.sleep_until(until)
        elif agent is not choices[0]:
            self._emit("notice", f"{self._down[choices[0].name][1]} Using {agent.label} instead.")
        return agent

    def _mark_down(self, agent: Agent, outage: Outage, failures: int) -> None:
        until = math.inf
        if failures < len(BACK_OFF) and outage.kind in ("overload", "network"):
            until = time.time() + BACK_OFF[failures]
        elif failures < len(BACK_OFF) and outage.kind == "limit" and outage.resets_at:
            # A stated reset that has passed already must not become a tight loop.
            until = max(outage.resets_at + 1, time.time() + BACK_OFF[failures])
        why = f"{agent.label} is unavailable: {outage.message.rstrip('.')}."
        late = until > min(time.time() + LONGEST_WAIT, self._brake.deadline or math.inf)
        self._down[agent.name] = (until, f"{why} {agent.remedy(outage)}" if late else why)

    def _keep_reserve(self, agent: Agent, reply: Reply) -> None:
        reserve = self._options.reserve if self._options.reserve is not None else self._config.reserve
        if reserve and reply.quota and reply.quota.used >= 1 - reserve:
            why = f"{agent.label} has used {reply.quota.used:.0%} of its quota, and {reserve:.0%} is kept in reserve."
            self._down[agent.name] = (reply.quota.resets_at + 1 if reply.quota.resets_at else math.inf, why)
