"""The two ways to do a plan. Each works in a clone until it is done or out of budget, and says what that took."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace

from clew.agents import Reply
from clew.agents.caller import Call, Caller, UnknownCost
from clew.agents.conversation import Conversation
from clew.base import ladder
from clew.base.errors import BLOCKED, UNAVAILABLE, ClewError
from clew.base.events import Events
from clew.base.secrets import mask
from clew.base.signals import AGENT_UNAVAILABLE
from clew.base.stopping import Halt, StopSwitch
from clew.base.text import count, one_line, some, tail
from clew.base.usage import Usage
from clew.engine import engine
from clew.engine.jobs.plan import source_notes
from clew.engine.jobs.plan.ending import sum_up
from clew.engine.jobs.plan.job import open_plan
from clew.engine.jobs.plan.task import PATIENCE
from clew.engine.prompts import protocols
from clew.engine.steps import Stop
from clew.learning.compare.clone import ArmClone, Score
from clew.memory import Memory, personal, rules, skills
from clew.memory.job_memory import JobMemory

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
    """What one run took. It is filled in even if the run raises, so that its spending is still counted."""

    usage: Usage = field(default_factory=Usage)
    calls: int = 0
    peak_context: int | None = None
    ending: str = ""


class StopOnFirstSignal(StopSwitch):
    """For the long session, whose turn may last for hours: the first Ctrl-C does not wait for it to end."""

    def now(self) -> bool:
        if self.signal_number:
            self.press("Stopped by a signal.")
        return super().now()


@contextmanager
def _measured(caller: Caller, clone: ArmClone, effort: Effort) -> Iterator[None]:
    """Give every call to the agent that the terms name, and record afterwards what the calls took."""
    caller.use_only(clone.terms.agent)
    try:
        yield
    finally:
        effort.usage, effort.calls, effort.peak_context = caller.spent, caller.calls_made, caller.peak_context


def fresh(clone: ArmClone, emit: Events, effort: Effort) -> None:
    """Run the plan as `clew run` does, but with no notifications. A failing gate is allowed, as in the other arm."""
    options = replace(clone.terms.options, deadline=clone.stop_switch.deadline, allow_red=True)

    def work() -> Stop:
        job.preflight()
        return engine.drive(job)

    with (
        open_plan(clone.repo, clone.terms.scope.plan.name, options, emit, clone.stop_switch) as job,
        _measured(job.context.caller, clone, effort),
    ):
        job.context.memory.is_trial = True
        outcome = sum_up(job, engine.run_to_end(job, work))
    if outcome.signal == AGENT_UNAVAILABLE:
        raise ClewError(outcome.reason, exit_code=UNAVAILABLE)
    effort.ending = one_line(outcome.reason)
    notes = (note.output for box in job.plan.outline.actions if (note := source_notes.note_of(box)))
    memory_files = filter(job.context.memory.holds, clone.repo.files())
    clone.loop_files = {job.path, *notes, *memory_files}


def long(clone: ArmClone, emit: Events, effort: Effort) -> None:
    """One session gets the whole plan, and is resumed with the output of the checks that fail."""
    caller = Caller(clone.terms.options, clone.settings, emit, clone.stop_switch)
    try:
        with _measured(caller, clone, effort):
            effort.ending = _take_turns(clone, caller, emit)
    except Halt as halt:
        effort.ending = _ending_after(halt)


def _take_turns(clone: ArmClone, caller: Caller, emit: Events) -> str:
    """Returns why the session ended."""
    terms, conversation = clone.terms, Conversation()
    patience = terms.scope.plan.outline.fields.patience or PATIENCE
    prompt, best, stalled = _first_prompt(clone), -1, 0
    for turn in range(1, terms.calls + 1):
        emit("notice", f"Turn {turn}")
        reply = _take_turn(clone, caller, conversation, prompt, turn)
        score = clone.score()
        stalled = 0 if score.passed > best else stalled + 1
        best = max(best, score.passed)
        if ending := _ending(reply, score) or clone.stop_switch.soon():
            return ending
        if stalled >= patience:
            return f"No further check passed in {count(stalled, 'turn')}."
        prompt = _feedback(score)
    return f"It used all of its {count(terms.calls, 'turn')}."


def _ending(reply: Reply, score: Score) -> str:
    """Why no further turn is needed or possible. Empty if the session should go on."""
    if reply.ending == "overflow":
        return f"The session ended: {reply.detail}."
    if reply.report.result == "blocked":
        return "The agent is blocked."
    # Gates pass before any work, so they do not show that a turn which crashed or timed out had finished.
    finished = reply.report.result == "done" or (reply.ending == "finished" and not reply.report.result)
    return "Every check passes." if finished and not score.failures else ""


def _first_prompt(clone: ArmClone) -> str:
    """The first prompt. It has all that the loop's prompts would, so the arms differ in context, not knowledge."""
    root, scope = clone.repo.root, clone.terms.scope
    parts = [_PROTOCOL]
    for name in dict.fromkeys(
        task.phase.fields.skill for task in scope.tasks if task.phase and task.phase.fields.skill
    ):
        skill = skills.find(root, name)
        parts.append(f"## Skill: {name}\n\nFrom {skill.folder}/SKILL.md.\n\n{skill.text}")
    lines = rules.for_briefing(root)
    if (memory := JobMemory(root, scope.plan.name)).exists or personal.exists():
        parts.append(Memory(memory.root).brief(budget=_BRIEFING_TOKENS, rules=lines))
    elif lines:
        parts.append("## Rules\n\n" + "\n".join(f"- {line}" for line in lines))
    return "\n\n".join([*parts, f'<plan path="{scope.plan.name}">\n{scope.text.strip()}\n</plan>'])


def _feedback(score: Score) -> str:
    """The prompt for the next turn."""
    parts = []
    if score.restored:
        parts.append(f"These files are protected, and have been put back: {some(score.restored, 10)}.")
    parts += [f"This check fails:\n{tail(result.describe(), 3_000)}" for result in score.failures[:_SHOWN_FAILURES]]
    if others := score.failures[_SHOWN_FAILURES:]:
        parts.append(f"So do: {some([one_line(result.command, 120) for result in others], 40)}.")
    return "\n\n".join([*parts, "Go on until the whole plan is done."])


def _take_turn(clone: ArmClone, caller: Caller, conversation: Conversation, prompt: str, turn: int) -> Reply:
    scope = clone.terms.scope
    fields = scope.plan.outline.fields
    call = Call(
        role="work",
        prompt=mask(prompt),
        timeout=sum(clone.timeout(task.setting("timeout")) for task in scope.tasks),
        env={"CLEW_ACTION": f"Do all of {scope.plan.name}", "CLEW_ITERATION": str(turn), "CLEW_ATTEMPT": str(turn)},
        agent=ladder.pick(fields.agent, ladder.LAST),
        tools=fields.tools,
        access=fields.access or "workspace",
    )

    def changes() -> str:
        return clone.repo.git("status", "--porcelain=v2", "--branch", "--untracked-files=all")

    before = changes()
    _, reply = caller.call(call, clone.guardian, clone.repo.root, lambda: changes() != before, conversation)
    return reply


def _ending_after(halt: Halt) -> str:
    """Why the long session ended. Raises if the cause is not the arm's own, since the run would count against it."""
    unpriced = halt.reply if isinstance(halt, UnknownCost) else None
    if unpriced and unpriced.outage:
        raise ClewError(f"The agent is unavailable: {unpriced.outage.message}", exit_code=UNAVAILABLE)
    if unpriced and unpriced.ending == "finished":
        raise ClewError(halt.reason, exit_code=BLOCKED)
    if halt.signal == AGENT_UNAVAILABLE:
        raise ClewError(halt.reason, exit_code=UNAVAILABLE)
    return halt.reason
