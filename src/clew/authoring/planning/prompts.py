"""What the planning agent is told."""

from clew.repo.sources import DIRECT_LINES, EXTRACT_LINES

FORMAT = f"""\
You are writing a plan for clew, which finishes a job with agents that each start from an empty context, do one action
and exit. A runner ticks a box only when its checks pass. Read the project first, and plan only what is missing. Change
no file, and start none of the work.

Write the plan in this form. Leave out what you do not need.

# Title

- Gate: `a command that passes now and must pass after every action, such as the project's tests`
- Protect: `globs that no action may change`

## Objective
What the job is for, in a few sentences.

## Constraints
- What must stay true.

## Success Criteria
- [ ] Something that can be observed when the job is finished
  - Verify: `a command that fails now and passes then`

## Phases
### Phase 1: Name
- Outcome: what the phase yields
- Sources: `globs of what its agents must read`
- Context: direct
- Max iterations: 8
- [ ] One action, small enough for one sitting, that names the files it makes or changes
  - Details for an agent that knows nothing else
  - Verify: `a command that fails before the action and passes after it`
- [ ] The same action on {{item}}
  - For each: `glob`
  - Verify: `a command about {{item}} or {{stem}}`
- [ ] The same action for each name in a list, such as writing pages/{{slug}}.md about {{item}}
  - Items: One name, Another name

## Escape Hatches
- Max iterations: 30

Rules:
- A `Verify` that is wholly a code span is run in bash from the project's root. Any other text is judged by a reviewer,
  and `human` asks a person. Prefer a command. Use only programs that this project already uses, and check the result,
  not merely that a file was touched.
- The runner refuses work that breaks the project's tests, and takes a new test that fails on the old code as proof. So
  an action whose proof is a test that it will write needs no `Verify`.
- For a number, such as a size or a count of warnings, write `Minimize: ` or `Maximize: ` and a command in backticks
  that prints it last. Under the title it may never get worse, and under an action it must get better.
- For documents there are `clew check exists FILE`, `clew check headings FILE HEADING...`, `clew check length FILE
  --min-words N --max-words N`, `clew check quotes FILE SOURCE...`, `clew check cites FILE SOURCE...`,
  `clew check contains FILES TEXT...`, `clew check count FILES --exactly N` and `clew check distinct FILE...`.
- Sources may be PDF, Word, PowerPoint, Excel or HTML files, which `clew text FILE` prints.
- In place of `Items`, `Items from` names a text, CSV or .xlsx file in backticks. `{{Column}}` is then a row's value.
- `Context` depends on the measured size of a phase's `Sources`: `direct` under {DIRECT_LINES:,} lines, `extract` up to
  {EXTRACT_LINES:,}, `map-reduce` above that. `For each` files need not be `Sources`.
- For `Max iterations`, allow two for each action, each file or item of a list and each `map-reduce` source, and ten
  more for the whole plan.
- An action that publishes, pays, deploys or deletes anything outside the repository gets `Approval: required`.
- An action that is only a command gets `Run: ` and that command in backticks. One that must leave a gate failing
  gets `Gate: defer`.
- Phases run in order. `Needs: 1, 3` or `Needs: none` says otherwise, and `Parallel: yes` marks independent actions.
- These are the only other fields.
  - Under the title: `Suite` (the test command, if the runner should not find it itself), `Setup` (a command that
    installs what a new checkout needs), `Copy` (ignored files that one needs), `Inspect` (`phase`, `end` or `no`),
    `Owner`, `Created` and `Workstream`.
  - There or on a phase: `Unit` (`box`, `parent` or `phase`), `Max cost`, `Max tokens`, `Attempts per action` and
    `Iterations without progress`.
  - On a phase: `Skill`. On a phase or a box: `Skip`. On a box: `Verify once` (a check that is not repeated at the end)
    and `Batch` (files or items for one iteration).
  - Anywhere: `May edit` (exceptions to `Protect`), `Allow secrets` (fixtures with fake keys), `Tolerance`, `Timeout`,
    `Access` (`read`, `workspace` or `full`), and only if asked for, `Agent`, `Model`, `Effort` and `Tools`.
- At most ten phases. No placeholders, and no State, log, learnings or follow-ups: the runner keeps those."""

REVISE = """\
Revise the plan below. Compare it with the project as it is now: add what is missing, fix checks and globs that no
longer fit, split actions that have proved too large, and give an open action that is no longer wanted a `Skip: ` with
the reason. Keep every ticked box, word for word and ticked, and tick no other. Leave unchanged, letter for letter,
whatever needs no change. The files under a `For each` box are not shown, and are kept for you.

Make an action of each follow-up that serves the objective. After the plan, name those on one line, as `Taken: 1, 3`."""

ANSWER = "End your reply with the whole plan, between a line `<plan>` and a line `</plan>`."
AGAIN = "Your last draft is below, and after it what is wrong with it. Fix that, and keep the rest."


def about_the_project(test_command: str | None, agent: str, workspace_access: str) -> str:
    tests = f"The project's tests run with `{test_command}`." if test_command else "No test command was found."
    access = f"The actions will be done by {agent}. Under the default `Access: workspace`: {workspace_access}"
    return section("What the runner knows", f"{tests}\n{access} An action that needs more must have `Access: full`.")


def section(title: str, text: str) -> str:
    body = text.rstrip().lstrip("\r\n")  # The first line's indent says what the next is nested under.
    return f"=== {title} ===\n{body}" if body else ""


def join(*parts: str) -> str:
    return "\n\n".join(filter(None, parts)) + "\n"
