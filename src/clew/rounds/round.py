"""One round: prompt, agent, judgement, one commit."""

import time
from collections.abc import Mapping
from dataclasses import dataclass, field

from clew import memory, transcripts
from clew.agents import Report
from clew.checks import Result
from clew.files import read_text
from clew.git import history
from clew.journal import Iteration
from clew.loop import filing, outcomes, review
from clew.loop.attempt import Assignment, Attempt, perform
from clew.loop.bench import Bench
from clew.loop.calls import Call
from clew.loop.halting import Halt
from clew.loop.judge import Judge, Verdict
from clew.loop.layout import Material, lay_out
from clew.loop.tab import total
from clew.loop.task import Task
from clew.plan import Fields
from clew.plan.state import BLOCKED_NEED_HUMAN
from clew.prompt import Part, protocols
from clew.rounds.record import Record
from clew.rounds.spec import Spec
from clew.text import one_line, size, tail
from clew.usage import Usage
from clew.workspace.tree import way_back

_SPEC_TERMS = """\
The table above specifies this loop. Read only its allowed inputs, and take only its allowed actions. At its approval
boundary, or if its stop condition calls for a person, end with `Result: blocked` and a `Question:`."""


@dataclass
class Loop:
    """A loop during one run."""

    bench: Bench
    spec: Spec
    file: str
    gates: tuple[str, ...]
    record: Record = field(init=False)
    begun: bool = False
    red_gates: set[str] = field(default_factory=set)
    verified: bool = False
    verifier_said: str = ""
    entries: list[Iteration] = field(default_factory=list)

    def __post_init__(self) -> None:
        self.load()

    def load(self) -> None:
        """Start from what is committed."""
        self.record, self.verified = Record(self.bench.workspace, self.spec.folder, self.spec.name, self.file), False
        self.bench.caller.tab.open(self.bench.repo, self.spec.folder, self.record.spent)

    def begin(self) -> None:
        self.bench.workspace.begin(plan=self.file)

    def commit(self, subject: str, body: str, trailers: Mapping[str, object], files: Mapping[str, bytes] = {}) -> None:
        """Commit the staged work and the record together."""
        self.bench.commit({**files, **self.record.files()}, subject, body, trailers)
        self.bench.caller.tab.settle(self.record.spent)

    def verify(self, claimed: bool) -> Result | None:
        """Run the verifier. A reviewer costs money, so it is asked only when the agent says that it is done."""
        bench, spec = self.bench, self.spec
        if spec.command:
            result = bench.checks.run(spec.command, bench.timeout(None), "verifier")
            bench.brake.check()
            self.verified, self.verifier_said = result.passed, tail(result.describe(), 3_000)
            return result
        if spec.question and claimed:
            opinion = self.ask([spec.question], None, "")
            self.verified, self.verifier_said = opinion.passed, opinion.objections or "The reviewer passed it."
        return None

    def ask(self, questions: list[str], diff: str | None, output: str) -> review.Review:
        prompt = review.prompt([], self.text(), questions, diff, output)
        return review.review(self.bench, self.call("review", prompt, "read"))

    def text(self) -> str:
        return read_text(self.bench.repo.root / self.file).replace("\r\n", "\n").strip()

    def call(self, role: str, prompt: str, access: str) -> Call:
        number = str(self.record.state.rounds + 1)
        env = {"CLEW_ACTION": self.spec.name, "CLEW_ITERATION": number, "CLEW_ATTEMPT": "1"}
        return Call(role, prompt, self.bench.timeout(None), number, env=env, access=access)

    def spent(self) -> Usage:
        """Since it was last asked."""
        usage = total(self.bench.caller.tab.take())
        self.record.spend(usage)
        return usage


def play(loop: Loop) -> Iteration:
    bench, state = loop.bench, loop.record.state
    number = state.rounds + 1
    bench.emit(
        "iteration", loop.spec.name, iteration=number, action=str(number), phase="Rounds", attempt=1, role="work"
    )
    loop.begun = True
    loop.begin()
    assignment = _assign(loop)
    attempt = perform(assignment, bench.workspace, bench.guardian, bench.checks, bench.caller, bench.brake)
    scope = Fields(gates=loop.gates, protect=(f"/{loop.file}",) if loop.spec.is_table else ())
    judge = Judge(bench, Task(str(number), loop.spec.name, [scope]), bench.workspace.collect(), loop.red_gates)
    if own := [path for path in loop.record.paths if judge.work.changes.pop(path, None)]:
        ref = bench.workspace.keep("loop-edit", history.message("An edit to a loop's record", "", {}))
        bench.workspace.revert(own)
        bench.emit("warning", f"Only clew writes {', '.join(own)}, so that edit is set aside. {way_back(ref)}")
    bench.workspace.overwrite(memory.mend_logs(bench.repo.root, judge.work.changes, bench.workspace.read))
    try:
        if attempt.halt:
            raise attempt.halt
        verdict = _judge(loop, judge, attempt.reply.report if attempt.reply else Report(), attempt)
    except Halt:
        state.saved = outcomes.put_away(bench, loop.file, number, f"round {number}, cut off", bool(judge.work.changes))
        raise
    return _commit(loop, judge, attempt, verdict)


def _assign(loop: Loop) -> Assignment:
    root, state, text = loop.bench.repo.root, loop.record.state, loop.text()
    resume = (state.saved and loop.bench.repo.resolve(state.saved)) or ""
    checks = [*(f"Must pass after every round: `{gate}`" for gate in loop.gates)]
    checks += [f"The loop ends when this passes: `{loop.spec.command}`"] if loop.spec.command else []
    goal = Part("The goal", text + (f"\n\n{_SPEC_TERMS}" if loop.spec.is_table else ""), aside=True)
    material = Material(
        standing=[Part("", protocols.ROUND), goal, Part("Checks", checks)],
        inherited=[],
        learnings=state.learnings,
        recent=[Part("The last rounds", state.recent, 1_500, loop.record.paths[0], rank=3)],
        notes=state.notes,
        now=[Part("What the verifier last said", loop.verifier_said, 3_000, rank=8, from_end=True)],
        failure=state.failure,
        resumed=bool(resume),
        record=loop.spec.folder,
    )
    prompt, rules = lay_out(root, material, text[:2_000], text)
    call = loop.call("work", prompt, "workspace")
    return Assignment([], loop.bench.workspace.branch.tree, call, resume=resume, rules=rules)


def _judge(loop: Loop, judge: Judge, report: Report, attempt: Attempt) -> Verdict:
    if stopped := judge.inspect() or judge.heed(attempt.reply) or (judge.work.changes and judge.test([])):
        return stopped
    signs = judge.signs_of_weakening([*loop.gates, *filter(None, [loop.spec.command])])
    if signs or (judge.work.changes and (loop.bench.options.review or loop.bench.config.review)):
        questions = [f"The round {sign}. Is the check as strict as before?" for sign in signs]
        questions.append("This is one round of several. Judge this change only, and not whether the goal is met yet.")
        judge.review = loop.ask(questions, loop.bench.workspace.diff(), "")
        if not judge.review.passed:
            return Verdict("refused", "The reviewer did not pass it.", judge.review.objections, start_clean=bool(signs))
    result = loop.verify(claimed=report.result == "done")
    judge.results += filter(None, [result])
    return Verdict("done", missing=result.missing if result else None)


def _commit(loop: Loop, judge: Judge, attempt: Attempt, verdict: Verdict) -> Iteration:
    bench, state, assignment = loop.bench, loop.record.state, attempt.assignment
    report, accepted = attempt.reply.report if attempt.reply else Report(), verdict.result == "done"
    changed, number = list(judge.work.changes), state.rounds + 1
    has_verifier = loop.spec.command or loop.spec.question
    overclaimed = accepted and report.result == "done" and has_verifier and not loop.verified
    result = "unverified" if overclaimed else "unchanged" if accepted and not changed else verdict.result
    result = "kept" if result == "done" and not loop.verified else result
    entry = Iteration(
        loop.file, number, f"R{number}", loop.spec.name, result, agent=attempt.agent, rules=assignment.rules
    )
    reason = "The agent said that it was done, and the verifier does not agree." if overclaimed else verdict.reason
    entry.said = ({"Reason": [reason]} if reason else {}) | filing.said_in(report)
    entry.output = tail(verdict.output or (loop.verifier_said if overclaimed else ""), 4_000)
    entry.evidence = ("verified" if loop.spec.command else "reviewed") if accepted and loop.verified else ""
    entry.files = changed if accepted else []
    if accepted:
        loop.red_gates.difference_update(one.command for one in judge.results if one.passed)
    else:
        entry.saved = outcomes.put_away(bench, loop.file, number, f"round {number}", bool(changed))
    state.saved = "" if verdict.start_clean else entry.saved
    state.failure = "" if accepted or result == "blocked" else f"{verdict.reason}\n{entry.output}".strip()
    entry.usage, entry.seconds = loop.spent(), time.time() - assignment.began
    entry.prompt_bytes = size(assignment.call.prompt) if assignment.call else 0
    ran = accepted and (loop.spec.command or report.result == "done") and has_verifier
    loop.record.add_round(entry, entry.files, ("passes" if loop.verified else "fails") if ran else "")
    transcripts.write(bench.repo, loop.file, number, filing.transcript(attempt, judge))
    files = filing.file_in_memory(bench.repo.root, entry, f"Loop {loop.spec.name}, round {number}", "", accepted)
    subject = one_line(f"{loop.spec.name}, round {number}: {entry.note or result}", 72)
    loop.commit(subject, entry.body(), entry.trailers() | {"Loop": loop.spec.name}, files)
    filing.announce(bench, entry, str(number), parked=False)
    if verdict.missing:
        raise Halt(BLOCKED_NEED_HUMAN, f"`{verdict.missing}` is not installed, so a check cannot run. Install it.")
    return entry
