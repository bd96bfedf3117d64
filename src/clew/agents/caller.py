"""The one way to call an agent: which agent, within what budget, and what to do when it is unavailable."""

import math
import threading
import time
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import reduce
from pathlib import Path
from typing import Literal, NamedTuple

from clew.agents import registry
from clew.agents.agent import Agent, run_request
from clew.agents.conversation import Conversation
from clew.agents.model import TRANSIENT_OUTAGES, Activity, Outage, Reply, Request
from clew.agents.pending_usage import Bill, PendingUsage
from clew.agents.report import Report
from clew.agents.sandboxing import wants_sandbox
from clew.base import ladder, units
from clew.base.config import PROJECT_FILE, Config
from clew.base.errors import ClewError
from clew.base.events import Events
from clew.base.options import Options
from clew.base.process import Guardian
from clew.base.signals import AGENT_UNAVAILABLE, BLOCKED_NEED_HUMAN, CONTINUE
from clew.base.stopping import Halt, StopSwitch
from clew.base.usage import Price, Usage
from clew.repo.copies import ThrowawayCopy, throwaway_copy
from clew.repo.git import Repo
from clew.repo.git.history import AGENT_IDENTITY

_BACK_OFF = (2, 8, 30, 120, 300, 600)
"""Seconds to wait after each overload, network failure or crash in a row."""
_LONGEST_WAIT = 24 * 3600.0
_FAST_FAILURE = 60.0
"""An agent that fails within this many seconds, with no report and no change, has not tried the action."""


@dataclass
class Call:
    """What a job wants from an agent. It is stored and sent to workers, so its field names must not change."""

    role: str
    prompt: str
    timeout: float
    action: str = ""
    """The action's id, for events."""
    phase: str = ""
    """The key of the phase that pays for it."""
    env: dict[str, str] = field(default_factory=dict)
    # These four are what the plan asks for.
    agent: str | None = None
    model: str | None = None
    tools: str | None = None
    access: str = "workspace"
    # The run's totals at which the plan's own `Max cost` and `Max tokens` are reached.
    cost_ceiling: float = math.inf
    token_ceiling: float = math.inf
    once: bool = False
    """It was approved for one try, so it is not repeated after an outage that came part-way through."""
    effort: str | None = None
    """What the plan asks for."""
    rung: int = ladder.LAST
    """Which value it takes, where a flag or a setting lists several."""


class OverBudget(Halt):
    """The budget ran out before or during a call."""


class UnknownCost(Halt):
    """A call did not report what a budget counts, so that budget can no longer be enforced."""

    def __init__(self, agent: Agent, reply: Reply) -> None:
        lacking = "cost in dollars for this model"
        fix = f"Set prices.{agent.name} in {PROJECT_FILE}, or limit tokens instead."
        if not reply.usage.tokens:
            lacking, fix = "count of tokens", "Take the budget out, and limit the run by iterations or by time."
        super().__init__(
            BLOCKED_NEED_HUMAN, f"{agent.label} gave no {lacking}, so the budget cannot be enforced. {fix}"
        )
        self.reply = reply


class _Downtime(NamedTuple):
    until: float = 0
    reason: str = ""


class Caller:
    """Makes agent calls. All of a run's workers share one, so that budgets and outages apply across them."""

    def __init__(
        self,
        options: Options,
        config: Config,
        emit: Events,
        stop_switch: StopSwitch,
        *,
        longest_wait: float = _LONGEST_WAIT,
    ) -> None:
        """An outage that would mean a wait of more than `longest_wait` seconds is given up at once."""
        self._options = options
        self._config = config
        self._emit = emit
        self._stop_switch = stop_switch
        self._longest_wait = longest_wait
        self._lock = threading.Lock()
        self._only_agent: Agent | None = None
        self._in_progress: dict[int, Usage] = {}
        self._downtimes: dict[str, _Downtime] = {}
        self._said: set[str] = set()
        self.spent = Usage()
        """By the calls that have ended."""
        self.pending_usage = PendingUsage()
        self.calls_made = 0
        """With those that were cut off, and without those that the agent reported as an outage."""
        self.peak_context: int | None = None
        """The tokens in the largest request of any call, if the agent reports that."""

    def use_only(self, agent: Agent) -> None:
        """Give every call to this agent, whatever the plan or the settings say about a reviewer or a fallback."""
        self._only_agent = agent

    def agent_for(self, wanted: str | None = None, role: str = "work") -> Agent:
        """The agent for a role. Flags come first, then `wanted`, which is the plan's choice, then the settings."""
        options = self._options
        if self._only_agent:
            return self._only_agent
        if role == "review" and (reviewer := options.reviewer or self._config.reviewer):
            return registry.choose(reviewer, None, self._config)
        if options.agent or options.agent_cmd is not None:
            return registry.choose(options.agent, options.agent_cmd, self._config)
        return registry.choose(wanted if wanted in registry.names(self._config) else None, None, self._config)

    def fallback(self) -> Agent | None:
        """The agent to use while the first choice is unavailable."""
        name = self._options.fallback or self._config.fallback
        return registry.choose(name, None, self._config) if name and not self._only_agent else None

    def model_for(
        self, agent: Agent, planned_agent: str | None = None, planned_model: str | None = None, rung: int = ladder.LAST
    ) -> str | None:
        """The flag's model, else the plan's, else the settings'. The last two count only for the agent they name."""
        planned = planned_model if planned_agent in (None, agent.name) else None
        configured = self._config.model if self._config.agent in (None, agent.name) else None
        return ladder.pick(self._options.model or planned or configured, rung)

    def effort_for(self, planned: str | None, rung: int = ladder.LAST) -> str | None:
        return ladder.pick(self._options.effort or planned or self._config.effort, rung)

    def knows_cost(self, agent: Agent, model: str | None) -> bool:
        """Whether the agent reports a cost, or reports tokens that the settings have a price for."""
        configured = self._config.model if self._config.agent in (None, agent.name) else None
        models = ladder.rungs(self._options.model or model or configured) or [""]
        return agent.reports_cost or (agent.reports_tokens and all(self._price(agent, each) for each in models))

    def require_fit(self, agent: Agent, model: str | None, *, cost: bool, tokens: bool) -> None:
        """Refuse an agent that cannot work in the sandbox, or under a budget of `cost` or `tokens`."""
        if wants_sandbox(self._options, self._config):
            agent.require_sandbox_support()
        self.require_usage(agent, model, cost=cost, tokens=tokens)

    def require_usage(self, agent: Agent, model: str | None, *, cost: bool, tokens: bool) -> None:
        """Refuse an agent that does not report what a budget of `cost` or `tokens` counts."""
        if (tokens or cost) and not agent.reports_tokens:
            cause = f"A budget in dollars or tokens cannot be enforced, because {agent.label} reports neither."
            raise ClewError(cause, "Limit the run by iterations or by time instead.")
        if cost and not self.knows_cost(agent, model):
            fix = f"Limit tokens instead, or set prices.{agent.name} = {{input = 1.25, output = 10}} in {PROJECT_FILE}"
            raise ClewError(f"A budget in dollars cannot be enforced, because {agent.label} reports no cost.", fix)

    def introduce(self, agent: Agent) -> None:
        """Say who pays for this agent, if the environment decides that, and what is wrong with its set-up."""
        self._say_once("notice", agent.billing_note())
        for warning in agent.warnings():
            self._say_once("warning", warning)

    def _say_once(self, event: Literal["notice", "warning"], text: str) -> None:
        if text and text not in self._said:
            self._said.add(text)
            self._emit(event, text)

    def bill(self, call: Call, usage: Usage, model: str) -> None:
        """Count what a call used, now that it has ended. `model` is the agent's name, if no model was asked for."""
        with self._lock:
            self.spent = self.spent.plus(usage)
        self.pending_usage.add(id(call), Bill(call.phase, usage, model))

    def hold(self, call: object, usage: Usage | None) -> None:
        """Count what a call in progress has used so far against the budgets. None stops counting it."""
        if usage is None:
            self._in_progress.pop(id(call), None)
        else:
            self._in_progress[id(call)] = usage

    def used(self) -> Usage:
        """What all calls have used, with those in progress."""
        return reduce(Usage.plus, list(self._in_progress.values()), self.spent)

    def left(self, call: Call | None) -> tuple[float, float]:
        """The dollars and tokens that remain, under the tighter of the run's limits and the plan's."""
        if not call:
            return math.inf, math.inf
        options, total = self._options, self.used()
        cost = min(call.cost_ceiling, math.inf if options.max_cost is None else options.max_cost)
        tokens = min(call.token_ceiling, math.inf if options.max_tokens is None else options.max_tokens)
        return cost - (total.cost_usd or 0), tokens - total.tokens

    def call(
        self,
        call: Call,
        guardian: Guardian,
        cwd: Path | ThrowawayCopy,
        worked: Callable[[], bool] = lambda: False,
        conversation: Conversation | None = None,
    ) -> tuple[Agent, Reply]:
        """Make a call, and return the agent that answered with its reply. Raises Halt if the job cannot go on.

        Outages are waited out here, so they cost no attempt and no iteration. A quick crash counts as one, unless
        `worked` says that the agent has changed a file. With a `conversation`, the call is its next turn.
        """
        usage, failures = Usage(), 0
        while True:
            agent = self._wait_for_agent(call)
            reply = self._try_once(agent, call, guardian, cwd, conversation)
            usage = usage.plus(reply.usage)
            if reply.ending == "stopped":
                self._stop_switch.check()
            if reply.ending in ("budget", "stopped"):
                raise OverBudget(CONTINUE, "The budget ran out during an agent's call.")
            outage = reply.outage
            if not outage and _failed_fast(reply) and not call.once and not worked():
                outage = Outage("crash", reply.detail)
            if not outage:
                self._keep_reserve(agent, reply)
                if conversation:
                    conversation.add_turn(agent, call.prompt, reply)
                return agent, replace(reply, usage=usage)
            self._mark_unavailable(agent, outage, failures)
            failures += 1
            if call.once and reply.usage.tokens:
                reason = self._downtime(agent).reason
                raise Halt(AGENT_UNAVAILABLE, f"{reason} An approved action is not repeated without a new approval.")

    def call_in_copy(self, call: Call, guardian: Guardian, repo: Repo) -> tuple[Agent, Reply]:
        """Make a call in a throw-away copy of the work tree and its index, for a role that must change nothing."""
        with throwaway_copy(repo.root) as copy:
            copy.add_work_tree(repo)
            return self.call(call, guardian, copy)

    def _try_once(
        self, agent: Agent, call: Call, guardian: Guardian, cwd: Path | ThrowawayCopy, conversation: Conversation | None
    ) -> Reply:
        def on_activity(activity: Activity) -> None:
            usage = activity.usage
            self.hold(call, usage)
            self.pending_usage.update_running(id(call), Bill(call.phase, usage, request.model or agent.name))
            self._emit("activity", activity.text, action=call.action, tokens=usage.tokens, cost_usd=usage.cost_usd)

        def should_stop() -> bool:
            # The back end keeps a call within its own budget. This covers what other workers have spent since.
            return self._stop_switch.now() or (self._options.jobs > 1 and min(self.left(call)) < 0)

        self._stop_switch.check()
        request = self._request(agent, call, cwd)
        if conversation:
            request = conversation.continued(agent, request)
        try:
            reply = run_request(agent, request, guardian, on_activity=on_activity, should_stop=should_stop)
        finally:
            self.hold(call, None)
        if conversation:
            reply = conversation.received(agent, reply)
        self.bill(call, reply.usage, request.model or agent.name)
        with self._lock:
            self.calls_made += 0 if reply.outage else 1
            self.peak_context = max(self.peak_context or 0, reply.peak_context or 0) or None
        for warning in reply.warnings:
            self._say_once("warning", f"{agent.label}: {warning}")
        if _is_uncounted(agent, request, reply):
            raise UnknownCost(agent, reply)
        return reply

    def _request(self, agent: Agent, call: Call, cwd: Path | ThrowawayCopy) -> Request:
        cost, tokens = self.left(call)
        if min(cost, tokens) <= 0:
            raise OverBudget(CONTINUE, "The budget is spent.")
        # Each agent has its own names for models and tools, so a fallback or another reviewer must not get them.
        model = tools = None
        if agent.name == self.agent_for(call.agent).name:
            model = self.model_for(agent, call.agent, call.model, call.rung)
            tools = call.tools if call.agent in (None, agent.name) else None
        return Request(
            prompt=call.prompt,
            role=call.role,
            cwd=cwd if isinstance(cwd, Path) else cwd.root,
            copy_of=None if isinstance(cwd, Path) else cwd.original,
            env=call.env | AGENT_IDENTITY,
            access=call.access,
            tools=tools,
            model=model,
            effort=self.effort_for(call.effort, call.rung),
            timeout=call.timeout,
            max_cost=None if cost == math.inf else cost,
            max_tokens=None if tokens == math.inf else int(tokens),
            price=self._price(agent, model),
            allow_overage=self._options.allow_overage or self._config.allow_overage,
            idle_timeout=self._config.idle_timeout,
        )

    def _price(self, agent: Agent, model: str | None) -> Price | None:
        config = self._config
        if not model and config.agent in (None, agent.name):
            model = ladder.pick(config.model, ladder.LAST)
        return config.prices.get(model or "") or config.prices.get(agent.name)

    def _wait_for_agent(self, call: Call) -> Agent:
        """The first choice if it is available, else the fallback, else whichever comes back first, once it has."""
        try:
            choices = [self.agent_for(call.agent, call.role), *filter(None, [self.fallback()])]
        except ClewError as error:
            reason = f"A reviewer is needed. {error}" if call.role == "review" else str(error)
            raise Halt(AGENT_UNAVAILABLE, reason) from None
        now = time.time()
        agent = min(choices, key=lambda choice: max(self._downtime(choice).until, now))
        until, reason = self._downtime(agent)
        if until > now:
            if self._is_too_late(until):
                reasons = dict.fromkeys(self._downtime(choice).reason for choice in choices)
                raise Halt(AGENT_UNAVAILABLE, " ".join(reasons))
            clock = time.strftime("%H:%M:%S", time.localtime(until))
            self._emit("waiting", f"{reason} Waiting {units.duration(until - now)}, until {clock}.", until=until)
            self._stop_switch.sleep_until(until)
        elif agent is not choices[0]:
            self._emit("notice", f"{self._downtime(choices[0]).reason} Using {agent.label} instead.")
        return agent

    def _downtime(self, agent: Agent) -> _Downtime:
        return self._downtimes.get(agent.name, _Downtime())

    def _is_too_late(self, moment: float) -> bool:
        return moment > min(time.time() + self._longest_wait, self._stop_switch.deadline or math.inf)

    def _mark_unavailable(self, agent: Agent, outage: Outage, failures: int) -> None:
        until = math.inf
        if failures < len(_BACK_OFF) and outage.kind in TRANSIENT_OUTAGES:
            until = time.time() + _BACK_OFF[failures]
        elif failures < len(_BACK_OFF) and outage.kind == "limit" and outage.resets_at:
            # A stated reset that has passed already must not become a tight loop.
            until = max(outage.resets_at + 1, time.time() + _BACK_OFF[failures])
        reason = f"{agent.label} is unavailable: {outage.message.rstrip('.')}"
        reason += "" if reason.endswith(("?", "!")) else "."
        if self._is_too_late(until):
            reason += f" {agent.advice(outage)}"
        self._downtimes[agent.name] = _Downtime(until, reason)

    def _keep_reserve(self, agent: Agent, reply: Reply) -> None:
        """Stop using a subscription once only the share that `--reserve` protects is left."""
        reserve = self._options.reserve if self._options.reserve is not None else self._config.reserve
        if reserve and (quota := reply.quota) and quota.used >= 1 - reserve:
            reason = f"{agent.label} has used {quota.used:.0%} of its quota, and {reserve:.0%} is kept in reserve."
            self._downtimes[agent.name] = _Downtime(quota.resets_at + 1 if quota.resets_at else math.inf, reason)


def _is_uncounted(agent: Agent, request: Request, reply: Reply) -> bool:
    """Whether the call has used something that its budget counts, without saying how much."""
    usage = reply.usage
    has_spent = usage.tokens or (agent.usage_is_unknown and reply.ending in ("finished", "timeout"))
    lacks_cost = request.max_cost is not None and usage.cost_usd is None
    return bool(has_spent) and (lacks_cost or (request.max_tokens is not None and not usage.tokens))


def _failed_fast(reply: Reply) -> bool:
    return reply.ending == "crashed" and reply.seconds < _FAST_FAILURE and reply.report == Report()
