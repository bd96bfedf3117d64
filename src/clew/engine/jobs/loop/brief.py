"""The prompt for one round."""

from collections.abc import Sequence
from pathlib import Path

from clew.engine.jobs.loop.decide import LoopRunState
from clew.engine.jobs.loop.spec import Spec
from clew.engine.jobs.loop.state import LoopState
from clew.engine.prompts import Part, protocols
from clew.engine.prompts.layout import PromptParts, lay_out
from clew.engine.prompts.settling import SettledStart
from clew.memory.job_memory import JobMemory

_SPEC_TERMS = """\
The table above specifies this loop. Read only its allowed inputs, and take only its allowed actions. At its approval
boundary, or if its stop condition calls for a person, end with `Result: blocked` and a `Question:`.

The runner keeps the loop's progress files, in {}/, and writes them from your report. Do not create or edit
them, even if the table says to."""


def round_prompt(
    root: Path,
    memory: JobMemory,
    goal: str,
    spec: Spec,
    gates: Sequence[str],
    stored: LoopState,
    state: LoopRunState,
    *,
    resumed: bool,
    start: SettledStart,
) -> tuple[str, list[str]]:
    """The prompt, and the names of the rules in it."""
    checks = [f"Must pass after every round: `{gate}`" for gate in gates]
    if spec.command:
        checks.append(f"The loop ends when this passes: `{spec.command}`")
    stated = Part("The goal", f"{goal}\n\n{_SPEC_TERMS.format(spec.folder)}" if spec.is_table else goal, aside=True)
    tried = [score.describe() for score in stored.all_scores() if score.tried]
    parts = PromptParts(
        standing=[Part("", protocols.ROUND), stated, Part("Checks", checks)],
        inherited=[],
        growing=[],
        learnings=stored.learnings,
        recent=[
            Part("What has been tried", tried if spec.aim else [], 5_000, f"{spec.folder}/progress.md", rank=7),
            Part("The last rounds", stored.recent, 1_500, f"{spec.folder}/progress.md", rank=3),
        ],
        notes=stored.notes,
        now=[
            Part("The number", spec.aim.describe(state.best_score) if spec.aim else ""),
            Part("What the verifier last said", state.verifier_said, 3_000, rank=8, from_end=True),
        ],
        failure=stored.failure,
        resumed=resumed,
        afterword="Its work is still in the files. Build on it." if resumed else "",
        record=spec.folder,
    )
    return lay_out(root, memory, start, parts, goal[:2_000], goal)
