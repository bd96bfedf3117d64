"""The two ways to do a plan. Each works in a clone until it is done or out of budget, and says what that took."""

import math
import time
from dataclasses import dataclass, field, replace
from pathlib import Path

from clew import agents, rules, skills
from clew.agents import Agent, Reply, Request
from clew.compare.clone import Clone, Score
from clew.errors import BLOCKED, UNAVAILABLE, ClewError
from clew.events import Events
from clew.loop import engine, notes
from clew.loop.calls import BACK_OFF, Call, Caller
from clew.loop.decide import Stop
from clew.loop.halting import Halt
from clew.loop.preflight import preflight
from clew.loop.running import conclude
from clew.loop.session import Session, open_session
from clew.loop.task import PATIENCE
from clew.memory import Memory, has_memory, is_memory_file
from clew.plan.state import AGENT_UNAVAILABLE, CONTINUE
from clew.process import Guardian
from clew.prompt import protocols
from clew.secrets import mask
from clew.text import count, one_line, some, tail
from clew.usage import Usage

_SHOWN_FAILURES = 10
_BRIEFING_TOKENS = 3_750
"""What one of the loop's prompts gives to memory and rules."""
_PROTOCOL = f"""\
# A whole job

Do every open action of the plan below, in order, and nothing that it does not list.

{protocols.CONDUCT}
- Do not edit the plan, or any file that a `Protect` line names. When you stop, the plan's `Verify` and `Gate` commands
  are run, and you are shown any that fail.

If you cannot go on without a person, end your message with `Result: blocked`."""


@dataclass
class Effort:
    usage: Usage = field(default_factory=Usage)
    calls: int = 0
    peak_context: int | None = None
    ending: str = ""

    def count(self, reply: Reply) -> None:
        self.calls += not reply.outage
        self.peak_context = max(filter(None, (self.peak_context, reply.peak_context)), default=None)


class _OneAgent(Caller):
    """The agent that the terms name makes every call, whatever the plan or the settings say of another."""

    agent: Agent
    effort: Effort

    def agent_for(self, wanted: str | None = None, role: str = "work") -> Agent:
        return self.agent

    def fallback(self) -> None:
        return None

    def _once(self, agent: Agent, call: Call, guardian: Guardian, cwd: Path) -> Reply:
        """No event or trailer carries the size of a call's context, and `call` returns none that was cut off."""
        reply = super()._once(agent, call, guardian, cwd)
        self.effort.count(reply)
        return reply


def fresh(clone: Clone, emit: Events, effort: Effort) -> None:
    """The steps of `run_plan`, less its notifications. A red gate is allowed, as it is for the other arm."""
    options = replace(clone.terms.options, deadline=clone.brake.deadline, allow_red=True)

    def work(session: Session) -> Stop:
        preflight(session)
        return engine.drive(session)

    with open_session(clone.repo, clone.terms.scope.plan.name, options, emit, clone.brake) as session:
        caller = session.bench.caller = _OneAgent(options, session.bench.config, emit, clone.brake)
        caller.agent, caller.effort = clone.terms.agent, effort
        try:
            outcome = conclude(session, work)
        finally:
            effort.usage = caller.spent
    if outcome.signal == AGENT_UNAVAILABLE:
        raise ClewError(outcome.reason, exit_code=UNAVAILABLE)
    effort.ending = one_line(outcome.reason)
    taken = (note.output for box in session.plan.outline.actions if (note := notes.note_of(box)))
    remembered = (path for path in clone.repo.files() if is_memory_file(clone.repo.root, path))
    clone.records = {session.path, *taken, *remembered}


def long(clone: Clone, emit: Events, effort: Effort) -> None:
    """One session gets the whole plan, and is resumed with the output of the checks that fail."""
    terms, session = clone.terms, _LongSession(clone, emit, effort)
    patience = terms.scope.plan.outline.fields.patience or PATIENCE
    prompt, best, stalled = _opening(clone), -1, 0
    try:
        for turn in range(1, terms.calls + 1):
            emit("notice", f"Turn {turn}")
            reply = session.say(prompt, turn)
            score = clone.score()
            best, stalled = max(best, score.passed), 0 if score.passed > best else stalled + 1
            if ending := _ending(reply, score) or clone.brake.soon() or session.spent():
                effort.ending = ending
                return
            if stalled >= patience:
                effort.ending = f"No further check passed in {count(stalled, 'turn')}."
                return
            prompt = _feedback(score)
        effort.ending = f"It had its {count(terms.calls, 'turn')}."
    except Halt as halt:
        effort.ending = halt.reason


def _ending(reply: Reply, score: Score) -> str:
    if reply.ending in ("budget", "overflow", "stopped"):
        return f"The session ended: {reply.detail}."
    if reply.report.result == "blocked":
        return "The agent is blocked."
    # Gates pass before any work, so they do not show that a turn which crashed or timed out had finished.
    finished = reply.report.result == "done" or (reply.ending == "finished" and not reply.report.result)
    return "Every check passes." if finished and not score.failures else ""


def _opening(clone: Clone) -> str:
    """All that the loop's prompts would carry between them, so that the arms differ in context and not in knowledge."""
    root, scope = clone.repo.root, clone.terms.scope
    parts = [_PROTOCOL]
    for name in dict.fromkeys(
        task.phase.fields.skill for task in scope.tasks if task.phase and task.phase.fields.skill
    ):
        skill = skills.find(root, name)
        parts.append(f"## Skill: {name}\n\nFrom {skill.folder}/SKILL.md.\n\n{skill.text}")
    lines = rules.for_briefing(root)
    if has_memory(root):
        parts.append(Memory(root).brief(budget=_BRIEFING_TOKENS, rules=lines))
    elif lines:
        parts.append("## Rules\n\n" + "\n".join(f"- {line}" for line in lines))
    return "\n\n".join([*parts, f'<plan path="{scope.plan.name}">\n{scope.text.strip()}\n</plan>'])


def _feedback(score: Score) -> str:
    parts = [f"These files are protected, and have been put back: {some(score.restored, 10)}."] * bool(score.restored)
    parts += [f"This check fails:\n{tail(result.describe(), 3_000)}" for result in score.failures[:_SHOWN_FAILURES]]
    if others := score.failures[_SHOWN_FAILURES:]:
        parts.append(f"So do: {some([one_line(result.command, 120) for result in others], 40)}.")
    return "\n\n".join([*parts, "Go on until the whole plan is done."])


class _LongSession:
    def __init__(self, clone: Clone, emit: Events, effort: Effort) -> None:
        self._clone, self._emit, self._effort = clone, emit, effort
        self._id: str | None = None
        self._reported = Usage()
        self._earlier = ""
        self._unpriced = False
        """A call's cost is not known, and so nor is what is left of a budget in dollars."""

    def spent(self) -> str:
        if self._unpriced:
            return "A turn was cut off before it said what it had cost, so the budget cannot hold."
        return "The budget is spent." if any(left is not None and left <= 0 for left in self._left()) else ""

    def _left(self) -> tuple[float | None, int | None]:
        options, used = self._clone.terms.options, self._effort.usage
        return (
            None if options.max_cost is None else options.max_cost - (used.cost_usd or 0),
            None if options.max_tokens is None else options.max_tokens - used.tokens,
        )

    def say(self, prompt: str, turn: int) -> Reply:
        """A passing outage is waited out, as the loop does."""
        agent, waits = self._clone.terms.agent, iter(BACK_OFF)
        while outage := (reply := self._call(prompt, turn)).outage:
            wait = next(waits, 0) if outage.kind in ("overload", "network") else 0
            # A run that an outage ends would count against its arm.
            if not wait or self._unpriced or time.time() + wait > (self._clone.brake.deadline or math.inf):
                cause = f"{agent.label} is unavailable: {outage.message}"
                raise ClewError(cause, agent.remedy(outage), exit_code=UNAVAILABLE)
            self._emit("waiting", f"{agent.label} is unavailable. Waiting {wait}s.", until=time.time() + wait)
            self._clone.brake.sleep_until(time.time() + wait)
        if self._unpriced and reply.ending == "finished":
            raise ClewError(f"{agent.label} gave no cost for this model, so the budget cannot hold.", exit_code=BLOCKED)
        if not agent.resumes:
            self._earlier += f"{prompt}\n\n<your-turn>\n{reply.transcript.strip()}\n</your-turn>\n\n"
        return reply

    def _call(self, prompt: str, turn: int) -> Reply:
        clone, terms = self._clone, self._clone.terms
        fields, (cost, tokens) = terms.scope.plan.outline.fields, self._left()
        if spent := self.spent():
            raise Halt(CONTINUE, spent)
        request = Request(
            mask(self._earlier + prompt),
            "work",
            clone.repo.root,
            {
                "CLEW_ACTION": f"Do all of {terms.scope.plan.name}",
                "CLEW_ITERATION": str(turn),
                "CLEW_ATTEMPT": str(turn),
            },
            access=fields.access or "workspace",
            tools=fields.tools if fields.agent in (None, terms.agent.name) else None,
            model=terms.options.model,
            timeout=sum(clone.timeout(task.setting("timeout")) for task in terms.scope.tasks),
            max_cost=cost,
            max_tokens=tokens,
            price=terms.price,
            allow_overage=clone.settings.allow_overage,
            session=agents.Session(self._id) if terms.agent.resumes else None,
        )

        def stop() -> bool:
            return clone.brake.now() or bool(clone.brake.signal_number)

        reply = agents.call(terms.agent, request, clone.guardian, should_stop=stop)
        self._effort.usage = self._effort.usage.plus(self._own_share(reply))
        self._effort.count(reply)
        self._unpriced = cost is not None and bool(reply.usage.tokens) and reply.usage.cost_usd is None
        self._id = reply.session_id or self._id
        return reply

    def _own_share(self, reply: Reply) -> Usage:
        """A resumed Claude Code closes with its whole session's totals. A call that is cut off has only its own."""
        now, before = reply.usage, self._reported
        if not self._clone.terms.agent.resumes or now.cost_usd is None:
            return now
        self._reported = now
        if now.input_tokens < before.input_tokens + (reply.peak_context or 0) or now.cost_usd < (before.cost_usd or 0):
            return now
        sent, received, cached = (max(0, a - b) for a, b in zip(now[:3], before[:3], strict=True))
        return Usage(sent, received, cached, round(now.cost_usd - (before.cost_usd or 0), 6))
