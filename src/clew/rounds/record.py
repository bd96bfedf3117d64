"""A loop's two files: `progress.md` for people and later rounds, and `state.json` for programs."""

import json
import time
from dataclasses import asdict, dataclass, field

from clew.errors import ClewError
from clew.journal import Iteration
from clew.plan.inline import inert
from clew.text import some
from clew.usage import Usage
from clew.workspace.tree import Workspace

FORMAT = 1
_KEPT_LINES = 40


@dataclass
class LoopState:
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


class Record:
    def __init__(self, workspace: Workspace, folder: str, name: str, file: str) -> None:
        self.paths = (f"{folder}/progress.md", f"{folder}/state.json")
        self._progress = workspace.read(self.paths[0]) or f"# Loop: {name}\n".encode()
        try:
            self.state = LoopState(**json.loads(workspace.read(self.paths[1]) or b"{}"))
            self.spend(Usage())
            newer = self.state.format > FORMAT or self.state.rounds < 0
        except (ValueError, TypeError) as error:
            raise ClewError(f"{self.paths[1]} is damaged ({error}).", "Restore it from git, or delete it.") from None
        if newer:
            raise ClewError(f"{self.paths[1]} was written by a newer clew.", "Upgrade clew.")
        self.earlier_file = str(self.state.file or file)
        self.state.name, self.state.file = name, file

    @property
    def spent(self) -> Usage:
        return Usage(**self.state.usage)  # type: ignore[arg-type]

    def spend(self, usage: Usage) -> None:
        self.state.usage = self.spent.plus(usage)._asdict()

    def add_round(self, entry: Iteration, changed: list[str], verifier: str) -> None:
        state = self.state
        state.rounds = entry.number
        state.recent = [*state.recent, f"Round {entry.number}, {entry.result}: {entry.note or some(changed)}"][-5:]
        lessons = [*entry.said.get("Learning", ()), *(f"Dead end: {text}" for text in entry.said.get("Dead end", ()))]
        state.learnings = [*(old for old in state.learnings if old not in lessons), *lessons][-_KEPT_LINES:]
        facts = [("Result", entry.result), ("Changed", some(changed, 12) or "nothing"), ("Verifier", verifier)]
        said = [(label, text) for label, texts in entry.said.items() for text in texts]
        self.append(
            f"Round {entry.number}, {time.strftime('%Y-%m-%d %H:%M')}", [*facts, *said, ("Saved as", entry.saved)]
        )

    def append(self, title: str, facts: list[tuple[str, str]]) -> None:
        bullets = "".join(f"- {label}: {inert(text, 1_500)}\n" for label, text in facts if text)
        self._progress += f"\n## {title}\n\n{bullets}".encode()

    def files(self) -> dict[str, bytes]:
        state = json.dumps(asdict(self.state), indent=2) + "\n"
        return dict(zip(self.paths, (self._progress, state.encode()), strict=True))
