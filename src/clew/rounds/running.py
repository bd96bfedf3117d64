"""A loop from start to end: when it stops, and the proof that it ends with."""

import contextlib
import time
from collections.abc import Sequence
from dataclasses import replace
from itertools import takewhile
from pathlib import Path

from clew import journal
from clew.errors import ClewError
from clew.events import Events
from clew.files import read_text
from clew.loop import ending, inbox, steering
from clew.loop.bench import open_bench
from clew.loop.decide import History, Stop, run_limit
from clew.loop.halting import Brake, Halt
from clew.loop.options import Options
from clew.loop.preflight import red_gates
from clew.loop.running import locate, observed
from clew.plan.state import BLOCKED_NEED_HUMAN, CONTINUE, TASK_COMPLETE
from clew.rounds.round import Loop, play
from clew.rounds.spec import ROUNDS, Spec, read_spec
from clew.text import count, some
from clew.workspace.branch import BranchMoved

_FAILED = ("failed", "refused", "timeout", "unverified")
_MOST_FAILURES, _MOST_IDLE = 3, 2


def run_loop(
    path: Path, options: Options, emit: Events, *, name: str | None, until: str | None, gates: Sequence[str]
) -> int:
    """Returns the exit code."""
    text = read_text(path)
    repo, file = locate(path)
    spec = read_spec(text, file, name, until)
    options = _within_budget(options, spec)
    brake = Brake(options.deadline)
    with brake.listening(), open_bench(repo, options, emit, brake, own=file) as bench, observed(bench, file):
        loop = Loop(bench, spec, file, tuple(gates))
        if not name:
            _require_own_record(loop)
        try:
            try:
                _preflight(loop)
                stop = _rounds(loop)
            except Halt as halt:
                stop = Stop(halt.signal, halt.reason)
            _record_end(loop, stop)
        except (ClewError, OSError) as error:
            with contextlib.suppress(ClewError, OSError):
                bench.recover()
            stop = ending.stop_for(error, begun=loop.begun)
        proof = dict(_proof(loop, stop))
        return ending.finish(bench, file, stop, len(loop.entries), done=0, total=0, blockers=[], proof=proof)


def _require_own_record(loop: Loop) -> None:
    """Two files called PROMPT.md would otherwise get each other's notes and unfinished work."""
    other = loop.record.earlier_file
    if other != loop.file and (loop.bench.repo.root / other).is_file():
        raise ClewError(f"{loop.spec.folder} is the record of the loop in {other}.", "Name this one with --name.")


def _within_budget(options: Options, spec: Spec) -> Options:
    """Flags come before the spec's own budget."""
    return replace(
        options,
        max_iterations=next(n for n in (options.max_iterations, spec.rounds, ROUNDS) if n is not None),
        max_cost=spec.max_cost if options.max_cost is None else options.max_cost,
        max_tokens=spec.max_tokens if options.max_tokens is None else options.max_tokens,
        deadline=options.deadline or (time.time() + spec.seconds if spec.seconds else None),
    )


def _preflight(loop: Loop) -> None:
    bench, options = loop.bench, loop.bench.options
    agent = bench.caller.agent_for()
    bench.caller.require_fit(agent, None, cost=options.max_cost is not None, tokens=options.max_tokens is not None)
    bench.announce(loop.file, f"Loop {loop.spec.name}", agent.label, (0, 0))
    loop.begin()
    loop.red_gates = red_gates(bench, list(loop.gates), None)
    loop.begin()
    if (result := loop.verify(claimed=False)) and result.missing:
        raise ClewError(f"`{result.missing}` is not installed, so the verifier cannot run.", "Install it first.")
    bench.workspace.land()


def _rounds(loop: Loop) -> Stop:
    while not (stop := _should_stop(loop)):
        _take_messages(loop)
        try:
            loop.entries.append(play(loop))
        except BranchMoved:
            loop.bench.recover()
            loop.load()
    return stop


def _should_stop(loop: Loop) -> Stop | None:
    bench, latest = loop.bench, loop.entries[::-1]
    if loop.verified and loop.red_gates:
        return Stop(BLOCKED_NEED_HUMAN, f"The verifier passes, but a gate never has: {some(sorted(loop.red_gates))}")
    if loop.verified:
        return Stop(TASK_COMPLETE, "The verifier passes." if latest else "The verifier passes already.")
    if latest and latest[0].result == "blocked":
        return Stop(BLOCKED_NEED_HUMAN, f"The agent asks: {latest[0].note}")
    if len(list(takewhile(lambda entry: entry.result in _FAILED, latest))) >= _MOST_FAILURES:
        return Stop(BLOCKED_NEED_HUMAN, f"Verification failed in {_MOST_FAILURES} rounds in a row.")
    if len(list(takewhile(lambda entry: not (entry.files or entry.saved), latest))) >= _MOST_IDLE:
        return Stop(BLOCKED_NEED_HUMAN, f"{_MOST_IDLE} rounds in a row changed nothing.")
    if reason := bench.brake.soon():
        return Stop(CONTINUE, reason)
    return run_limit(History(iterations=len(latest), usage=bench.caller.spent), bench.options, time.time())


def _take_messages(loop: Loop) -> None:
    bench = loop.bench
    for path, message in inbox.waiting(bench.repo, loop.file):
        if message["kind"] == "files":
            bench.emit("notice", steering.commit_files(bench, message))
        elif message["kind"] == "tell":
            loop.record.state.notes = [*loop.record.state.notes, message["text"]][-50:]
            loop.commit("Take a person's note", "", _trailers(loop, "tell"))
            bench.emit("notice", f"Noted: {message['text']}")
        path.unlink()


def _trailers(loop: Loop, event: str) -> dict[str, object]:
    return {"Event": event, "Plan": loop.file, "Loop": loop.spec.name}


def _record_end(loop: Loop, stop: Stop) -> None:
    """A nightly loop that finds nothing to do leaves no commit."""
    bench = loop.bench
    bench.workspace.settle()
    if loop.entries or loop.record.state.saved or bench.caller.tab.owed:
        loop.record.state.signal, loop.record.state.reason = stop
        loop.record.append("Proof", [("Ended", stop.reason), *_proof(loop, stop)])
        trailers = _trailers(loop, "end") | {"Signal": stop.signal} | journal.usage_trailers(loop.spent())
        loop.commit(f"End the loop {loop.spec.name}", stop.reason, trailers)


def _proof(loop: Loop, stop: Stop) -> list[tuple[str, str]]:
    entries, spec = loop.entries, loop.spec
    changed = list(dict.fromkeys(path for entry in entries for path in entry.files))
    risks = [text for entry in entries for text in entry.said.get("Follow-up", ())]
    if refused := [str(entry.number) for entry in entries if entry.saved]:
        risks.insert(0, f"Work was not accepted in round {some(refused)}.")
    if not loop.verified:
        verifier = spec.command or spec.question
        risks.insert(
            0, "The verifier does not pass." if verifier else "With no verifier, nothing shows that the goal is met."
        )
    elif changed:
        risks.append("Only what the verifier and the gates look at has been checked.")
    decisions = {
        TASK_COMPLETE: "Read the changes, and keep or revert them." if changed else "None.",
        CONTINUE: "Run it again for more rounds, or stop here.",
        BLOCKED_NEED_HUMAN: f"Change {loop.file}, or answer with `clew tell --plan {loop.file}`, then run it again.",
    }
    return [
        ("Rounds used", f"{len(entries)} of {loop.bench.options.max_iterations}"),
        ("Changes", f"{count(len(changed), 'file')}: {some(changed, 12)}" if changed else "none"),
        ("Verifier output", loop.verifier_said or "none"),
        ("Remaining risk", " ".join(dict.fromkeys(risks)) or "none known"),
        ("Next decision", decisions.get(stop.signal, "Make the agent available, then run it again.")),
    ]
