"""The mark of work in flight. If a run finds one, the last run crashed.

It lies beside git's own MERGE_HEAD, not in clew's disposable folder, because without it an agent's half-done work
could not be told from a person's.
"""

import json
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

from clew.files import write_atomic
from clew.git import Repo


@dataclass
class Flight:
    branch: str
    head: str | None
    family: str
    """Marks the run's processes."""
    ignored: list[str]
    """What git ignored before any agent could change the rules."""
    guarded: dict[str, str]
    """Git's own files that no attempt may change, and what they held."""
    notes: dict[str, Any] = field(default_factory=dict)
    """The loop's own."""

    @property
    def by_hand(self) -> bool:
        """Whether `clew next` left it on purpose, so that it is no sign of a crash."""
        return "by_hand" in self.notes

    @property
    def for_person(self) -> bool:
        """Whether it covers only the commit of a person's own edits, before any agent or check has run."""
        return "for_person" in self.notes


def _path(repo: Repo) -> Path:
    return repo.git_dir / "CLEW_IN_FLIGHT"


def write(repo: Repo, flight: Flight) -> None:
    write_atomic(_path(repo), json.dumps(asdict(flight)).encode())


def read(repo: Repo) -> Flight | None:
    try:
        return Flight(**json.loads(_path(repo).read_bytes()))
    except (FileNotFoundError, ValueError, TypeError):
        return None


def clear(repo: Repo) -> None:
    _path(repo).unlink(missing_ok=True)
