"""A loop's `state.json`, which a run keeps and which the overview and the report read."""

import json
from dataclasses import asdict, dataclass, field
from typing import Any, Self

from clew.base.errors import ClewError
from clew.base.files import read_bytes
from clew.base.usage import Usage
from clew.engine.jobs.loop.scores import RoundScore
from clew.repo.git import Repo
from clew.repo.store import loop_folder

FORMAT = 1


@dataclass
class LoopState:
    """The content of `state.json`."""

    format: int = FORMAT
    name: str = ""
    file: str = ""
    rounds: int = 0
    """In all its runs."""
    signal: str = ""
    reason: str = ""
    saved: str = ""
    """The ref of refused work that the next round starts from."""
    failure: str = ""
    recent: list[str] = field(default_factory=list)
    learnings: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    usage: dict[str, int | float | None] = field(default_factory=lambda: Usage()._asdict())
    measure: str = ""
    scores: list[dict[str, Any]] = field(default_factory=list)
    """With the one before it: the command that was last given to minimize or maximize, and what it has scored."""

    def all_scores(self) -> list[RoundScore]:
        return [RoundScore(**score) for score in self.scores]

    def to_json(self) -> dict[str, Any]:
        return {name: value for name, value in asdict(self).items() if value or name not in ("measure", "scores")}

    @property
    def spent(self) -> Usage:
        return Usage(**self.usage)  # type: ignore[arg-type]

    @classmethod
    def decode(cls, data: bytes, path: str) -> Self:
        try:
            stored = cls(**json.loads(data or b"{}"))
            stored.usage = stored.spent.plus(Usage())._asdict()
            sum(score.round + score.value for score in stored.all_scores())  # Fails now if these are not numbers.
            newer = stored.format > FORMAT or stored.rounds < 0
        except (ValueError, TypeError) as error:
            raise ClewError(f"{path} is damaged ({error}).", "Restore it from git, or delete it.") from None
        if newer:
            raise ClewError(f"{path} was written by a newer clew.", "Upgrade clew.")
        return stored

    @classmethod
    def of(cls, repo: Repo, name: str) -> Self:
        """As the work tree has it. It is blank until the loop's first commit."""
        path = f"{loop_folder(name)}/state.json"
        return cls.decode(read_bytes(repo.root / path) if (repo.root / path).is_file() else b"", path)
