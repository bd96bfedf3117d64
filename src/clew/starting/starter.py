"""`clew init`: a plan to fill in."""

from pathlib import Path
from typing import NamedTuple

from clew import agents, config
from clew.errors import ClewError
from clew.files import write_atomic
from clew.git import Repo
from clew.starting.project import find_test_command

_SHORT = """\
# [Name the job]
{fields}
## Objective
[What should be true when this is finished, and why]

## Success Criteria
- [ ] [Something that must hold at the end]
  - Verify: [a command in backticks, or what a reviewer should look for]

## Phases
### Phase 1: [Name the phase]
- [ ] [One action, small enough for one sitting]
  - Verify: [a command in backticks that fails now, and passes once this is done]
"""

_FULL = """\
# [Name the job]
{fields}
<!-- Other settings for the whole plan, each as a bullet like the one below:
Protect: `tests/**`      files that no attempt may change
Owner, Workstream        shown in reports
Agent, Model, Timeout    here, on a phase or on a box
Setup, Copy              what a new worktree needs -->
- Access: workspace

## Objective
[What should be true when this is finished, and why]

## Constraints
- [What must not change, or must not be done. Every prompt carries this.]

## Success Criteria
- [ ] [Something that a command can check at the end]
  - Verify: [a command in backticks]
- [ ] [Something for a reviewer to judge at the end]

## Phases
### Phase 1: [Find out]
<!-- To have the phase's reading measured, add Sources with globs in backticks, and Context with direct, extract or
map-reduce. -->
- Outcome: [what this phase leaves for the next]
- [ ] [One action, small enough for one sitting]
  - Verify: [a command in backticks that fails now, and passes once this is done]

### Phase 2: [Build]
<!-- Under a box: For each with a glob repeats it for every file; Run with a command needs no agent; Approval with
the word required waits for you. -->
- [ ] [The next action]
  - Verify: [a command in backticks]

## Escape Hatches
- Attempts per action: 3
- Iterations without progress: 5
- Max iterations: 60
"""


class Started(NamedTuple):
    gate: str | None
    agent: str | None
    """Its label."""
    in_git: bool


def start_plan(path: Path, *, full: bool) -> Started:
    if path.exists():
        raise ClewError(f"{path} exists already, and is left as it is.", "Name another file: clew init plans/NAME.md")
    repo = Repo.find(Path.cwd())
    root = repo.root if repo else Path.cwd()
    try:
        agent = agents.choose(None, None, config.load(root)).label
    except ClewError:
        agent = None
    gate = find_test_command(root)
    write_atomic(path, (_FULL if full else _SHORT).format(fields=f"\n- Gate: `{gate}`\n" if gate else "").encode())
    return Started(gate, agent, repo is not None)
