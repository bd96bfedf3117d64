"""The issues that beads exports. They are a flat list, and their links say which holds which, and which waits."""

from collections.abc import Iterator
from contextlib import suppress
from graphlib import CycleError, TopologicalSorter
from typing import Any

from clew.base.text import count

Issue = dict[str, Any]
_ORDERING = ("blocks", "conditional-blocks", "waits-for")
"""Other kinds of link, such as `related` and `discovered-from`, hold nothing up."""
_OF_THE_WORK = ("description", "design", "acceptance_criteria", "notes", "labels", "external_ref")
_NOT_WORK = ("message", "event", "agent", "role", "rig")
_DEEPEST = 8


def is_export(data: Any) -> bool:
    issues = data if isinstance(data, list) and all(isinstance(each, dict) for each in data) else []
    return any("issue_type" in issue or any(_links(issue, "parent-child", *_ORDERING)) for issue in issues)


def read(data: list[Issue], notes: list[str]) -> list[Issue]:
    """Closed issues come first, and then the others by priority."""
    latest = sorted(enumerate(data), key=lambda numbered: str(numbered[1].get("updated_at", "")))
    newest = {str(issue.get("id", number)): (number, issue) for number, issue in latest}  # A merge may leave two.
    ranked = sorted(newest.items(), key=lambda entry: (*_rank(entry[1][1]), entry[1][0]))
    issues = {name: issue for name, (_, issue) in ranked if _is_work(issue)}
    if left_out := len(newest) - len(issues):
        notes.append(f"Left out, as deleted or as no task: {count(left_out, 'entry', 'entries')}.")
    if any(issue.get("status") == "closed" for issue in issues.values()):
        notes.append("Closed issues keep only their titles.")
    notes.append("The open issues are in the order of their priority. clew does not close them in beads.")
    tasks = {name: _task(issue, issues) for name, issue in issues.items()}
    parents = _parents(issues)
    if _wait_for_each_other(tasks, parents):
        notes.append("Some epics wait for parts of each other, so each epic stands after its issues, not around them.")
        for child, parent in parents.items():
            tasks[parent]["dependencies"].append(child)
        return list(tasks.values())
    for child, parent in parents.items():
        tasks[parent].setdefault("subtasks", []).append(tasks[child])
    return [task for name, task in tasks.items() if name not in parents]


def _is_work(issue: Issue) -> bool:
    is_other = issue.get("_type", "issue") != "issue" or issue.get("issue_type") in _NOT_WORK
    return not (is_other or issue.get("is_template") or issue.get("status") in ("tombstone", "pinned"))


def _rank(issue: Issue) -> tuple[bool, str]:
    return (False, "") if issue.get("status") == "closed" else (True, str(issue.get("priority", 0)))


def _links(issue: Issue, *kinds: str) -> Iterator[str]:
    links = issue.get("dependencies")
    for link in links if isinstance(links, list) else ():
        if isinstance(link, dict) and "depends_on_id" in link and link.get("type", "blocks") in kinds:
            yield str(link["depends_on_id"])


def _task(issue: Issue, issues: dict[str, Issue]) -> Issue:
    task: Issue = {key: issue.get(key) for key in ("id", "title", "status")} | {"dependencies": []}
    if issue.get("status") == "closed":
        return task
    needs = [name for name in _links(issue, *_ORDERING) if issues.get(name, {}).get("status") != "closed"]
    comments = issue.get("comments")
    said = [each.get("text") for each in comments if isinstance(each, dict)] if isinstance(comments, list) else []
    return task | {key: issue.get(key) for key in _OF_THE_WORK} | {"comments": said, "dependencies": needs}


def _parents(issues: dict[str, Issue]) -> dict[str, str]:
    """An issue that would be inside itself, or deeper than a plan can show, stands alone."""
    parents: dict[str, str] = {}
    for name, issue in issues.items():
        parent = next((each for each in _links(issue, "parent-child") if each in issues), None)
        if parent and name not in (above := _lineage(parent, parents)) and len(above) < _DEEPEST:
            parents[name] = parent
    return parents


def _lineage(name: str, parents: dict[str, str]) -> list[str]:
    """Outermost first, and itself last."""
    found = [name]
    while found[0] in parents:
        found.insert(0, parents[found[0]])
    return found


def _wait_for_each_other(tasks: dict[str, Issue], parents: dict[str, str]) -> bool:
    """In a plan, one box is finished with all that is inside it before the next begins."""
    order = TopologicalSorter[str]()
    for name, task in tasks.items():
        for need in task["dependencies"]:
            pairs = zip(_lineage(name, parents), _lineage(need, parents), strict=False)
            if fork := next((pair for pair in pairs if pair[0] != pair[1]), None):
                order.add(*fork)
    with suppress(CycleError):
        order.prepare()
        return False
    return bool(parents)
