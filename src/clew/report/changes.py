"""What a job has changed: each action's files and decisions, its new dependencies, and what to read first."""

from collections.abc import Iterator, Mapping, Sequence

from clew.base import filetypes
from clew.base.files import as_far_as_readable
from clew.base.text import count, printable
from clew.checks.edits import is_settings, is_test_side
from clew.engine.jobs.plan.past import PlanHistory
from clew.memory.job_memory import JobMemory
from clew.repo import diffs
from clew.repo.git import Repo
from clew.repo.journal import Iteration
from clew.repo.store import loop_folder, notes_folders
from clew.report import dependencies
from clew.report.model import BoxSummary, ChangeSummary, FirstRead, NewDependency, clean

_FILES_TO_READ_FIRST = 5
_MOST_MANIFESTS = 50


def of_iterations(
    repo: Repo | None, past: PlanHistory, boxes: Mapping[int, list[BoxSummary]], loop: str = ""
) -> list[ChangeSummary]:
    """`boxes` has those that each iteration closed. Their tests are named only while their evidence holds."""
    found, is_work, standing, turned_down = [], dict[str, bool](), past.standing, past.turned_down
    memories = {plan: JobMemory(repo.root, plan) for plan in {one.plan for one in standing}} if repo else {}
    for one in standing:
        own = tuple(f"{folder}/" for folder in (*notes_folders(one.plan), *([loop_folder(loop)] if loop else [])))
        for path in set(one.files) - is_work.keys():
            is_notes = (path == one.plan and not loop) or path.startswith(own)
            is_work[path] = not (is_notes or (repo and memories[one.plan].holds(path)))
        closed = boxes.get(one.number, [])
        change = ChangeSummary(
            iteration=one.number,
            action=printable(one.action),
            text=printable(one.text),
            summary=printable(one.summary),
            files=[clean(path) for path in one.files if is_work[path]],
            decisions=[printable(text) for text in one.said.get("Decision", ())],
            tests=list(dict.fromkeys(name for box in closed if box.proved_by for name in box.tests)),
            turned_down=printable(turned_down[one.number]) if one.number in turned_down else None,
        )
        if change.files or not any(path.startswith(own) for path in one.files):  # Taking notes changes nothing.
            found.append(change)
    return found


def new_dependencies(repo: Repo, standing: Sequence[Iteration]) -> list[NewDependency]:
    """Those that an action added to a manifest, and that no later one took out."""
    found: dict[tuple[str, str], NewDependency] = {}
    touched = [(one, path) for one in standing for path in one.files if dependencies.named_in(path, "") is not None]
    removed: set[tuple[str, str]] = set()
    for one, path in touched[-_MOST_MANIFESTS:]:
        texts = (as_far_as_readable(repo.read(commit, path) or b"") for commit in (f"{one.commit}^", one.commit))
        before, after = (dependencies.named_in(path, text) for text in texts)
        if before is None or after is None:
            continue
        removed |= {(path, name) for name in before - after if not found.pop((path, name), None)}
        added = (name for name in sorted(after - before) if (path, name) not in removed)
        found |= {(path, name): NewDependency(clean(name), clean(path), printable(one.action)) for name in added}
    return list(found.values())


def to_read_first(
    repo: Repo, standing: Sequence[Iteration], changes: Sequence[ChangeSummary], unproved: set[int]
) -> list[FirstRead]:
    """The files that a check has said least about, and then the largest changes. `unproved` has iterations' numbers."""
    if len({path for change in changes for path in change.files}) < 2:
        return []
    asked = ("diff-tree", "-r", "-z", "--numstat", "--no-renames", f"{standing[0].commit}^", standing[-1].commit)
    sizes = diffs.line_counts(repo.attempt(*asked).stdout)
    doubted = {one.number for one in standing if "Doubt" in one.said}
    reasons: dict[str, tuple[int, str]] = {}
    for change in changes:
        for path in (path for path in change.files if path in sizes and not filetypes.is_lock_file(path)):
            ranked = _reasons(path, change, change.iteration in doubted, change.iteration in unproved)
            reasons[path] = min([*ranked, *filter(None, [reasons.get(path)])])
    order = sorted(reasons, key=lambda path: (reasons[path][0], -sum(sizes[path]), path))
    return [FirstRead(path, _with_size(reasons[path][1], *sizes[path])) for path in order[:_FILES_TO_READ_FIRST]]


def _reasons(path: str, change: ChangeSummary, is_doubted: bool, is_unproved: bool) -> Iterator[tuple[int, str]]:
    """Each has a rank, and the lowest counts."""
    is_test, is_prose = is_test_side(path), path.lower().endswith(".md")
    if is_doubted and (is_test or is_settings(path)):
        yield 0, f"{change.action} may have weakened a check"
    if path.startswith(".github/") or is_settings(path) or filetypes.names_dependencies(path):
        yield 1, "it sets how the project is built or checked"
    if is_unproved and not (is_test or is_prose):
        yield 2, f"no check proves {change.action}"
    yield 4 if is_test or is_prose else 3, ""


def _with_size(reason: str, added: int, removed: int) -> str:
    size = f"{count(added, 'line')} added, {removed:,} removed" if added or removed else "no line changed"
    return f"{reason}; {size}" if reason else size
