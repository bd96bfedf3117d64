"""What `clew loop` gives the engine: the same prompt for each round, until a verifier passes or a limit is reached."""

import time
from collections.abc import Sequence

from clew.agents.caller import Call
from clew.base import ladder
from clew.base.errors import ClewError
from clew.base.files import read_text
from clew.base.text import one_line, tail
from clew.engine import inbox, preflight
from clew.engine.attempt import Assignment, Attempt
from clew.engine.context import RunContext
from clew.engine.job import Case, Job, Wording
from clew.engine.jobs.loop import brief, proof
from clew.engine.jobs.loop.decide import LoopRunState, decide, failures_in_a_row, goal_met
from clew.engine.jobs.loop.record import LoopRecord
from clew.engine.jobs.loop.spec import ROUND, Spec
from clew.engine.judging.judge import verify
from clew.engine.judging.model import Judgement, ReviewBrief, Terms, Verification
from clew.engine.sent_files import commit_sent_files
from clew.engine.steps import Start, Stop
from clew.repo import hints, journal
from clew.repo.journal import Iteration


class LoopJob(Job):
    state: LoopRunState
    record: LoopRecord

    def __init__(self, context: RunContext, path: str, spec: Spec, gates: Sequence[str]) -> None:
        super().__init__(context, path, LoopRunState())
        self._spec, self._gate_commands = spec, list(gates)
        self._timeout = context.timeout(None)
        self._recorded_end: Stop | None = None
        self._goal = ""
        """The prompt file's text when this round began. The round's agent may move or change the file."""
        self.record = LoopRecord(context, path, spec, self._gate_commands, self.state, self.gates)

    def preflight(self) -> None:
        context = self.context
        preflight.require_fit_agents(context, None, None, cost=False, tokens=False)
        preflight.warn_of_unused_effort(context, [None], None)
        preflight.announce_start(context, self.path, f"Loop {self._spec.name}", context.caller.agent_for().label)
        self.gates.check_at_start(self._gate_commands, self._timeout)
        if verifier := self._spec.verifier:
            with context.workspace.in_flight():
                self._note_verification(verify(context, verifier, None, []))
            if self.state.missing:
                cause = f"`{self.state.missing}` is not installed, so the verifier cannot run."
                raise ClewError(cause, "Install it first.")
        if self._spec.aim:
            with context.workspace.in_flight():
                self._take_score()
        if not goal_met(self.state, self._spec):
            preflight.try_pre_commit(context, self.path)

    def _take_score(self) -> None:
        """Measure the last commit, unless that is known. Someone else may have made it."""
        if not (aim := self._spec.aim):
            return
        result = self.context.baseline.number(aim.bar.measure.command, self._timeout)
        self.context.stop_switch.check()
        if result.number is None:
            cause = (
                f"`{one_line(result.command, 120)}` prints no number on the last commit, so no round could be compared."
            )
            raise ClewError(f"{cause}\n\n{tail(result.describe(), 2_000)}\n", "Make it print one first.")
        self.record.add_start(result.command, result.number)
        self.state.best_score = result.number
        if self.state.first_score is None:
            self.state.first_score = result.number

    def take_messages(self) -> None:
        for path, message in inbox.waiting(self.context.repo, self.path):
            if message["kind"] == "files":
                self.context.emit("notice", commit_sent_files(self.context, message))
            elif message["kind"] == "tell":
                stored = self.record.stored
                stored.notes = [*stored.notes, message["text"]][-inbox.MOST_NOTES :]
                self._commit_note("Take a person's note", "Noted", message["text"])
            elif message["kind"] == "withdraw" and message["text"] in self.record.stored.notes:
                self.record.stored.notes.remove(message["text"])
                self._commit_note("Withdraw a note", "Withdrew the note", message["text"])
            path.unlink()

    def _commit_note(self, subject: str, done: str, text: str) -> None:
        self.record.commit(subject, f"- {journal.SAID}{one_line(text, 1_000)}", {"Event": "tell"}, {})
        self.context.emit("notice", f"{done}: {text}")

    def next_step(self) -> Start | Stop:
        return decide(self.state, self._spec, self.gates.unenforced, self.context.options, time.time()) or Start(ROUND)

    def assign(self, key: str) -> Assignment:
        context, stored, number = self.context, self.record.stored, self.record.last_iteration + 1
        facts = {"iteration": number, "action": str(number), "phase": "Rounds", "attempt": 1, "role": "work"}
        context.emit("iteration", self._spec.name, **facts)
        self._take_score()
        resume = (stored.saved and context.repo.resolve(stored.saved)) or ""
        self._goal = read_text(context.repo.root / self.path).replace("\r\n", "\n").strip()
        prompt, rules = brief.round_prompt(
            context.repo.root,
            context.memory,
            self._goal,
            self._spec,
            self._gate_commands,
            stored,
            self.state,
            resumed=bool(resume),
            start=context.prompt_start,
        )
        call = self._call("work", prompt, "workspace")
        return Assignment([key], context.workspace.branch.tree, call, resume=resume, rules=rules)

    def case_for(self, attempt: Attempt) -> Case:
        spec, number = self._spec, self.record.last_iteration + 1
        terms = Terms(
            name=str(number),
            text=spec.name,
            kind="round",
            timeout=self._timeout,
            gates=self._gate_commands,
            unenforced_gates=self.gates.unenforced,
            red_gates=self.gates.red_before,
            bars=[spec.aim.bar] if spec.aim else [],
            relied_on=[*self._gate_commands, *filter(None, [spec.command])],
            protect=[f"/{self.path}"] if spec.is_table else [],
            own_files=self.record.paths,
            always_review=self.context.always_review,
            verifier=spec.verifier,
        )
        review = ReviewBrief([], self._goal, self._call("review", "", "read"))
        return Case(terms, review, Iteration(self.path, number, f"R{number}", spec.name, result=""))

    def apply(self, attempt: Attempt, judgement: Judgement, entry: Iteration) -> Wording:
        verdict, verification, state = judgement.verdict, judgement.facts.verification, self.state
        self._note_verification(verification)
        state.missing = state.missing or verdict.missing
        entry.score = next((result.number for result in judgement.facts.numbers.values()), None)
        if verdict.accepted and entry.score is not None:
            state.best_score = entry.score
        is_met = bool(goal_met(state, self._spec))
        if verification and attempt.claims_done and not verification.passed:
            entry.result, entry.output = "unverified", tail(verification.output, 4_000)
            entry.said = {"Reason": ["The agent said that it was done, and the verifier does not agree."], **entry.said}
        elif verdict.accepted and not entry.files:
            entry.result = "unchanged"
        elif verdict.accepted and not is_met:
            entry.result = "kept"
        if verdict.accepted and is_met:
            entry.evidence = "reviewed" if self._spec.question or judgement.facts.signs else "verified"
        self.record.add_round(entry, judgement)
        state.rounds.append(entry)
        name = f"{self._spec.name}, round {entry.number}"
        return Wording(subject=f"{name}: {entry.note or entry.result}", task=f"Loop {name}")

    def keep_for_next_run(self, attempt: Attempt, saved: str) -> None:
        self.record.stored.saved = saved

    def final_gates(self) -> None:
        self.gates.require_green(self._gate_commands, self._timeout, "Fix it, then run the loop again.")

    def record_end(self, stop: Stop) -> None:
        """A nightly loop that finds nothing to do leaves no commit."""
        stored = self.record.stored
        if stop == self._recorded_end or not (
            self.state.rounds or stored.saved or self.context.caller.pending_usage.owed
        ):
            return
        stored.signal, stored.reason = self._recorded_end = stop
        self.record.append("Proof", [("Ended", stop.reason), *self.proof(stop)])
        trailers = {"Event": "end", "Signal": stop.signal, **journal.usage_trailers(self.record.uncommitted_usage())}
        self.record.commit(f"End the loop {self._spec.name}", stop.reason, trailers, {})

    def proof(self, stop: Stop) -> list[tuple[str, str]]:
        path, limit = hints.plan_path(self.context.repo, self.path), self.context.options.max_iterations
        return proof.of_run(self.state, self._spec, stop, limit, file=self.path, argument=path)

    def _note_verification(self, verification: Verification | None) -> None:
        if verification:
            self.state.verified, self.state.verifier_said, self.state.missing = verification

    def _call(self, role: str, prompt: str, access: str) -> Call:
        number = str(self.record.last_iteration + 1)
        env = {"CLEW_ACTION": self._spec.name, "CLEW_ITERATION": number, "CLEW_ATTEMPT": "1"}
        rung = failures_in_a_row(self.state) if role == "work" else ladder.LAST
        return Call(role, prompt, self._timeout, number, env=env, access=access, rung=rung)
