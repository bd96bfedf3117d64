"""What a loop says of itself when it ends: what it used and changed, what is still in doubt, and what to do next."""

from clew.base.signals import BLOCKED_NEED_HUMAN, CONTINUE, TASK_COMPLETE
from clew.base.text import count, some
from clew.checks.measures import shown
from clew.engine.jobs.loop.decide import LoopRunState
from clew.engine.jobs.loop.spec import Spec
from clew.engine.steps import Stop


def of_run(
    state: LoopRunState, spec: Spec, stop: Stop, limit: int | None, *, file: str, argument: str
) -> list[tuple[str, str]]:
    """Labels and their texts. `argument` is the prompt's `file` as a command must name it."""
    changed = list(dict.fromkeys(path for entry in state.rounds for path in entry.files))
    risks = []
    if spec.aim and spec.aim.target is not None and not spec.aim.is_reached(state.best_score):
        risks.append(f"The target, {shown(spec.aim.target)}, is not met.")
    if not state.verified and (spec.verifier or not spec.aim):
        unproven = "With no verifier, nothing shows that the goal is met."
        risks.append("The verifier does not pass." if spec.verifier else unproven)
    if refused := [str(entry.number) for entry in state.rounds if entry.saved]:
        risks.append(f"Work was not accepted in round {some(refused)}.")
    risks += [text for entry in state.rounds for text in entry.said.get("Follow-up", ())]
    if (state.verified or spec.aim) and changed:
        risks.append(f"Only what the {'measure' if spec.aim else 'verifier'} and the gates look at has been checked.")
    scores = [shown(score) for score in (state.first_score, state.best_score) if score is not None]
    decisions = {
        TASK_COMPLETE: "Read the changes, and keep or revert them." if changed else "None.",
        CONTINUE: "Run it again for more rounds, or stop here.",
        BLOCKED_NEED_HUMAN: f"Change {file}, or answer with `clew tell --plan {argument} ANSWER`, then run it again.",
    }
    return [
        ("Rounds used", f"{state.iterations} of {limit}"),
        ("Changes", f"{count(len(changed), 'file')}: {some(changed, 12)}" if changed else "none"),
        *([("Score", " at the start, and ".join(scores) + " now")] if scores else []),
        ("Verifier output", state.verifier_said or "none"),
        ("Remaining risk", " ".join(dict.fromkeys(risks)) or "none known"),
        ("Next decision", decisions.get(stop.signal, "Make the agent available, then run it again.")),
    ]
