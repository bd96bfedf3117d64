import pytest

from clew.plan import PlanFile
from clew.plan.lint import lint


def findings(text):
    return [problem.describe("P") for problem in lint(PlanFile(text))]


def under(line):
    return f"- [ ] Fix it\n  - {line}\n"


@pytest.mark.parametrize(
    ("text", "said"),
    [
        (under("Verfy: `t`"), "P:2: warning: `Verfy` is not a field, so it is read as prose. Did you mean `Verify`?"),
        (under("Aproval: required"), "Did you mean `Approval`?"),
        (under("Verify `npm test`"), "no colon"),
        (under("Verify:"), "no value"),
        (under("Verify: pytest -q"), "is not run"),
        (under("Verify: `pytest -q` passes"), "is not run"),
        (under("Verify: make sure it works"), "does not say how"),
        (under("Verify: Looks good."), "does not say how"),
        (under("Verify: TBD"), "does not say how"),
        (under("Verify: `t || true`"), "cannot fail"),
        (under("Verify:\n    ```\n    ! a\n    b\n    ```"), "goes on after"),
        (under("Verify: `test -s {item}`"), "Nothing fills in"),
        (under("Run: npm install"), "an agent will do it"),
        (under("Add a\n  - Add b\n  - Run: `t`"), "no agent does"),
        (under("Model: opus"), "in backticks"),
        (under("Model: `User`"), "a name in your code"),
        (under("Agent: `aider`"), "no agent called"),
        (under("Access: readable"), "does not fit"),
        (under("Timeout: soon"), "such as 10m"),
        (under("Timeout: 1m\n  - Timeout: 2m"), "also set on line 2"),
        (under("Context: extract"), "no effect on a box"),
        (under("Batch: 5"), "without `For each`"),
        (under("For each: `*`\n  - [ ] Test it"), "done once"),
        ("- [ ] Fix it. Verify: `t`\n", "own line"),
        ("- [ ] a\n\n        Verify: `t`\n", "not a field"),
        ("- Gate: pytest\n- [ ] a\n", "a command in backticks"),
        ("| Field | Value |\n|---|---|\n| Gate | pytest |\n\n- [ ] a\n", "P:3: warning: `Gate` is read as prose"),
        ("# Job\n- Sources: `a/*`\n## A\n- [ ] a\n", "no effect on a plan"),
        ("## A\n- Gate: defer\n- [ ] a\n", "belongs to a box"),
        ("## A\n- Context: extrct\n- [ ] a\n", "`direct`, `extract` or `map-reduce`"),
        ("## A\n- Context: extract\n- [ ] a\n", "nothing to read"),
        ("## Phase 1\n- Gate: `t`\n## Phase 2\n- [ ] a\n", "nothing is done for it"),
        ("# Job\n## Client\n- Timeout: 5s\n## A\n- [ ] a\n", "for the whole run"),
        ("- [ ] a\n## Iteration Log\n- Max iterations: 9\n", "the runner's section"),
        ("## Validation Commands\n- npm test\n## A\n- [ ] a\n", "not a gate"),
        ("## Out of scope\n- [ ] Restart it\n", "like any others"),
        ("- [ ] a\n- [] b\n", "not quite a box"),
        ("- [ ] a\n-[ ] b\n", "not quite a box"),
        ("- [ ] a\n" + "- **P1** [ ] b\n" * 9, "8 later lines"),
        ("- [ ] a\n\n<details>\n- [ ] b\n</details>\n", "blank line after the HTML"),
        ("- [ ] a\n\n```sh\nx\n- [ ] b\n\n```sh\ny\n```\n", "hides the box on line 5"),
        ("- [ ]\n", "blank"),
        ("- [ ] [artifact] has [some property]\n", "template"),
        ("- [ ] Create the [Entity1] model\n", "template"),
        ("## Objective\n<what the job is for>\n\n## A\n- [ ] a\n", "P:2: warning: The objective is still template"),
        ("".join(f"## P{n}\n- [ ] a\n" for n in range(11)), "11 phases"),
        ("## A\n- Needs: 7\n- [ ] a\n", "error: `Needs` names phase 7"),
        ("## A\n- Needs: 2\n- [ ] a\n## B\n- [ ] b\n", "error: Phase 1: A waits for itself"),
        ("<<<<<<< HEAD\n- [x] a\n=======\n- [ ] a\n>>>>>>> other\n", "error: The plan has an unresolved merge"),
    ],
)
def test_finds(text, said):
    [finding] = findings(text)
    assert said in finding


@pytest.mark.parametrize(
    "text",
    [
        *map(under, ("Model: User", "Modal: `Dialog`", "Date: today", "Needs: the key", "Run: the usual way")),
        *map(under, ("Verify: `parse()` returns None", "Verify: make sure that totals add up", "Context: see above")),
        *map(under, ("Timeout: configurable through the environment", "Sources: `a.md`", "Outcome: fewer calls")),
        *map(under, ("Verify: `echo ${item}x | grep -q x`", "Verify: git history has one commit", "Timeout: 500ms")),
        "- [ ] [CRITICAL] Fix\n- [ ] [P] [US1] Add it\n- [ ] Support {{name}} in all mail\n- [ ] Remove TBD marks\n",
        "- [ ] [backend] Fix it\n- [ ] [Read this](http://x)\n- [ ] Verify: `t`\n- [ ] `a.py`\n- [ ] Use `[a, b]`\n",
        "- [ ] a\n\n```markdown\n- [ ] b\n```sh\n```\n- [link](x)\n- [1] a footnote\n",
        "".join(f"## P{n}\n- [x] a\n" for n in range(11)) + "## Last\n- [ ] a\n",
    ],
)
def test_leaves_alone(text):
    assert findings(text) == []


@pytest.mark.parametrize(
    "action",
    [
        *("Publish the release", "T007 [P] Deploy to staging", "Tag it and publish to npm", "Pay the invoice"),
        *("Release v2.0", "Drop the orders table", "Delete old backups", "Send the newsletter", "Merge into main"),
        *("Run the migration in production", "Run `git push --tags`", "Ship\n  - Run: `make deploy`"),
        *("Tidy\n  - Run: `rm -rf ~/old`", "Ship\n  - Verify: `npm test && npm publish`"),
    ],
)
def test_an_action_with_outside_effects_wants_approval(action):
    assert "Approval: required" in "".join(findings(f"- [ ] {action}\n"))
    assert not findings(f"- [ ] {action}\n  - Approval: required\n") + findings(f"- [ ] {action}\n  - Approval: no\n")
    assert not findings(f"## A\n- Approval: required\n- [ ] {action}\n") + findings(f"- [x] {action}\n")


@pytest.mark.parametrize(
    "action",
    [
        *("Publish an event when an order is paid", "Write the deploy script", "Release the lock", "Pay down the debt"),
        *("Delete the account page", "Drop support for the old database", "Add a way to build and deploy"),
        *("Send mail to customers when an order ships", "Delete `data.py`", "Check\n  - Verify: `test -x deploy.sh`"),
        *("Try\n  - Run: `npm publish --dry-run`", "Tidy\n  - Run: `rm -rf build`"),
    ],
)
def test_work_on_code_does_not(action):
    assert findings(f"- [ ] {action}\n") == []
