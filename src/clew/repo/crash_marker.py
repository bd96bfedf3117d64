"""The file that is there while work is in flight. If a run finds one, the last run crashed.

It lies beside git's own MERGE_HEAD, not in clew's disposable folder, because without it an agent's half-done work
could not be told from a person's.
"""

import json
from dataclasses import asdict, dataclass, field
from typing import Any

from clew.base.files import write_atomic
from clew.repo.git import Repo


@dataclass
class CrashMarker:
    branch: str
    head: str | None
    family: str
    """Marks the run's processes."""
    ignored: list[str]
    """What git ignored before any agent could change the rules."""
    guarded: dict[str, str]
    """Git's own files that no attempt may change, and what they held."""
    notes: dict[str, Any] = field(default_factory=dict)
    """The engine's own: the plan's path, the assignment that `clew next` has given out, and a swap in progress."""
    flags: dict[str, list[str]] | None = None
    """The person's flags in git's index, as `Index.flags` has them. An earlier clew did not record them."""
    hidden_edits: list[str] = field(default_factory=list)
    """The flagged files that hold edits of the person's own."""
    dirty_submodules: dict[str, str] = field(default_factory=dict)
    """A fingerprint of the uncommitted changes that each submodule had already."""

    @property
    def by_hand(self) -> bool:
        """Whether `clew next` left it on purpose, so that it is no sign of a crash."""
        return "by_hand" in self.notes

    @property
    def swap(self) -> dict[str, Any] | None:
        """The tree of the `work`, and the `paths` of it that are put back for the moment, if any are."""
        return self.notes.get("swap")

    @property
    def for_person(self) -> bool:
        """Whether it covers only the commit of a person's own edits, before any agent or check has run."""
        return "for_person" in self.notes


def write(repo: Repo, marker: CrashMarker) -> None:
    write_atomic(repo.store.crash_marker, json.dumps(asdict(marker)).encode())


def read(repo: Repo) -> CrashMarker | None:
    try:
        return CrashMarker(**json.loads(repo.store.crash_marker.read_bytes()))
    except (FileNotFoundError, ValueError, TypeError):
        return None


def clear(repo: Repo) -> None:
    repo.store.crash_marker.unlink(missing_ok=True)
