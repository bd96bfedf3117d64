"""`clew init`: a plan to fill in."""

from pathlib import Path
from typing import NamedTuple

from clew import agents
from clew.base import config
from clew.base.errors import ClewError
from clew.base.files import peek, write_atomic
from clew.checks.finding import find_test_command
from clew.repo.copies import project_files
from clew.repo.git import Repo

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
  - Verify: [a command in backticks that fails now, and passes afterwards]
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

- [What must not change, or must not be done. This goes into every prompt.]

## Success Criteria

- [ ] [Something that a command can check at the end]
  - Verify: [a command in backticks]
- [ ] [Something for a reviewer to judge at the end]

## Phases

### Phase 1: [Find out]

<!-- If the phase reads many files, add a Sources bullet with globs in
backticks. A Context bullet says how they reach the agent: direct, extract or
map-reduce. -->

- Outcome: [what this phase leaves for the next]
- [ ] [One action, small enough for one sitting]
  - Verify: [a command in backticks that fails now, and passes afterwards]

### Phase 2: [Build]

<!-- Other bullets that can go under a box:
For each    a glob in backticks, to repeat the action for every matching file
Run         a command in backticks, which does the action without an agent
Approval    the word "required", to wait for you before the action starts -->

- [ ] [The next action]
  - Verify: [a command in backticks]

## Escape Hatches

- Attempts per action: 3
- Iterations without progress: 5
- Max iterations: 60
"""


class StarterPlan(NamedTuple):
    """What `clew init` found out about the project while it wrote the plan."""

    gate: str | None
    agent: str | None
    """The name of the agent that a run would use."""
    in_git: bool


def gate_for(root: Path, repo: Repo | None) -> str | None:
    try:
        files = project_files(root, repo)
    except ClewError:  # A folder that is too large to list can still have a plan.
        files = [path.name for path in root.iterdir()]
    return find_test_command(set(files), lambda path: peek(root / path), root)


def start_plan(path: Path, *, full: bool) -> StarterPlan:
    if path.exists():
        raise ClewError(f"{path} already exists, and was not changed.", "Name another file: clew init plans/NAME.md")
    repo = Repo.find(Path.cwd())
    root = repo.root if repo else Path.cwd()
    try:
        agent = agents.choose(None, None, config.load(root)).label
    except ClewError:
        agent = None
    gate = gate_for(root, repo)
    write_atomic(path, (_FULL if full else _SHORT).format(fields=f"\n- Gate: `{gate}`\n" if gate else "").encode())
    return StarterPlan(gate, agent, repo is not None)
