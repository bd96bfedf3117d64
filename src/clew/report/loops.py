"""The report on a loop. It has rounds where a plan has boxes, and is otherwise the same."""

from collections.abc import Sequence
from contextlib import suppress

from clew.base.errors import ClewError
from clew.base.signals import AGENT_UNAVAILABLE, BLOCKED_NEED_HUMAN, CONTINUE, TASK_COMPLETE
from clew.checks.measures import shown
from clew.engine.jobs.loop.state import LoopState
from clew.engine.jobs.plan.past import PlanHistory
from clew.repo.git import Repo
from clew.repo.git.history import Commit
from clew.repo.hints import as_argument
from clew.repo.store import LOOPS
from clew.report.model import Decision, PlanReport, clean

_AGAIN = "Then run the same `clew loop` command again."


def recorded(repo: Repo) -> dict[str, str]:
    """The name of each loop that has a record here, by the path of its prompt."""
    found = {}
    for state in sorted((repo.root / LOOPS).glob("*/state.json"), key=lambda path: path.lstat().st_mtime):
        with suppress(ClewError):  # The loop's next run says what is wrong with it.
            file = str(LoopState.of(repo, state.parent.name).file)
            if file and (repo.root / file).resolve().is_relative_to(repo.root.resolve()):
                found[file] = state.parent.name
    return found


def outline(path: str, name: str, stored: LoopState, past: PlanHistory) -> PlanReport:
    """All of the report that is particular to a loop."""
    signal = signal_of(stored, past.commits)
    last = past.standing[-1] if past.standing else None
    risks = [] if not last or last.evidence else ["No verifier has passed the last round that was kept."]
    if kept := [score.value for score in stored.all_scores() if score.kept]:
        objective = f"`{stored.measure}` was {shown(kept[0])} at the start, and is {shown(kept[-1])} now."
    else:
        objective = ""
    follow_ups = (text for one in past.iterations for text in one.said.get("Follow-up", ()))
    return PlanReport(
        plan=clean(path),
        title=clean(f"Loop {name}"),
        objective=clean(objective),
        owner=None,
        workstream=None,
        created=None,
        signal=signal,
        reason=clean(str(stored.reason)),
        done=0,
        total=0,
        evidence={},
        gates=[],
        iteration=stored.rounds,
        seconds=0,
        usage=stored.spent,
        decisions=[decision(path, signal, str(stored.reason))],
        risks=risks,
        phases=[],
        criteria=[],
        iterations=[],
        follow_ups=list(dict.fromkeys(map(clean, follow_ups))),
        loop=clean(name),
    )


def signal_of(stored: LoopState, commits: Sequence[Commit]) -> str:
    """How its last run ended, unless a round has been committed since. `commits` are its latest, oldest first."""
    events = [commit.trailers["Event"] for commit in commits if commit.trailers["Event"] in ("iteration", "end")]
    is_known = stored.signal in (TASK_COMPLETE, BLOCKED_NEED_HUMAN, AGENT_UNAVAILABLE)
    return stored.signal if is_known and events[-1:] != ["iteration"] else CONTINUE


def decision(path: str, signal: str, reason: str) -> Decision:
    """A loop's flags are not stored, so no command that starts it can be given."""
    if signal == TASK_COMPLETE:
        return Decision("review", None, "Review the work, and merge it", clean(reason), None)
    if signal == BLOCKED_NEED_HUMAN:
        answer = clean(f'clew tell --plan {as_argument(path)} "YOUR ANSWER"')
        return Decision("unblock", None, "Answer the loop, or change its prompt", clean(f"{reason} {_AGAIN}"), answer)
    if signal == AGENT_UNAVAILABLE:
        return Decision("unblock", None, "Make an agent available", clean(f"{reason} {_AGAIN}"), None)
    more = "For more rounds, run the same `clew loop` command again."
    return Decision("resume", None, "Continue the loop, or stop here", clean(f"{reason} {more}".strip()), None)
