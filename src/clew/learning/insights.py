"""Insights: lessons from one workstream that matter to another. A person decides whether each enters the memory."""

from pathlib import Path
from typing import NamedTuple

from clew.base import frontmatter
from clew.base.errors import ClewError
from clew.base.files import decode
from clew.learning import rule_files
from clew.memory import Memory
from clew.repo.git import Repo

FOLDER = ".clew/insights"
STATUSES = ("pending", "approved", "dismissed")


class Insight(NamedTuple):
    """The contents of one file in `.clew/insights`."""

    name: str
    status: str
    text: str
    date: str = ""
    workstreams: tuple[str, ...] = ()
    evidence: tuple[str, ...] = ()
    """Each is a commit, where it was made, and what it says."""
    memory: str = ""
    """The file that an approved one was added to, or `filed` if a run did that."""


def load(root: Path) -> list[Insight]:
    """Every insight that can be read, whatever its status, by name."""
    return rule_files.parse_each(root, FOLDER, _parse)[0]


def faults(root: Path) -> list[ClewError]:
    """What is wrong with the others."""
    return rule_files.parse_each(root, FOLDER, _parse)[1]


def decide(root: Path, name: str, approve: bool) -> str:
    """Approve or dismiss, and return what to tell the person. Dismissing an approved one retires its memory entry."""
    from clew.engine.steering.control import change_files
    from clew.memory import filing

    files = rule_files.read(root, FOLDER)
    name = rule_files.pick(name, files, "insight")
    insight, status = _parse(name, files[name]), "approved" if approve else "dismissed"
    remembered = insight.status == "approved" and bool(insight.memory)
    if approve:
        filing.validate(insight.text)
    if insight.status == status and (remembered or not approve):
        return f"{name} is already {status}."
    subject, repo = f"{'Approve' if approve else 'Dismiss'} the insight {name}", Repo.find(root)
    changed = _with_settings(name, files[name], status=status, **({"memory": "filed"} if approve else {}))
    if not (approve or remembered):
        return rule_files.save(root, changed, subject) or f"Dismissed {name}."
    entry = {"text": insight.text, "kind": "lesson"} if approve else {"text": filing.flat(insight.text), "kind": None}
    if repo and (sent := change_files(repo, changed, subject, entry)):
        return sent
    if approve:
        filed = Memory(root, agent="").add("lesson", insight.text)
        changed, said = _with_settings(name, files[name], status=status, memory=filed.path), f"Approved {name}. {filed}"
    else:
        said = f"Dismissed {name}. {_take_out_of_memory(root, filing.flat(insight.text))}"
    return rule_files.save(root, changed, subject) or said


def _take_out_of_memory(root: Path, text: str) -> str:
    try:
        Memory(root, agent="").resolve(text)
    except ClewError as error:  # A person may have reworded it or removed it.
        return f"The memory is unchanged. {error}"
    return "It is out of the memory."


def path_of(name: str) -> str:
    return f"{FOLDER}/{name}.md"


def render(insight: Insight) -> bytes:
    settings = {"status": insight.status, "date": insight.date, "workstreams": list(insight.workstreams)}
    return frontmatter.render({**settings, "evidence": list(insight.evidence)}, insight.text).encode()


def _with_settings(name: str, data: bytes, **settings: str) -> dict[str, bytes]:
    """An insight's file with these values set in its front matter, by path."""
    text, encoding = decode(data, path_of(name))
    for key, value in settings.items():
        text = frontmatter.with_setting(text, path_of(name), key, value)
    return {path_of(name): encoding.encode(text)}


def _parse(name: str, data: bytes) -> Insight:
    text = decode(data, path_of(name))[0]
    settings = frontmatter.settings(text, path_of(name))
    status = str(settings.get("status") or "pending").lower()
    if status not in STATUSES:
        raise ClewError(f"{path_of(name)}: `{status}` is not a status.", f"Use one of {', '.join(STATUSES)}.")
    return Insight(
        name,
        status,
        frontmatter.body(text),
        str(settings.get("date") or ""),
        frontmatter.listed(settings.get("workstreams")),
        frontmatter.listed(settings.get("evidence")),
        str(settings.get("memory") or ""),
    )
