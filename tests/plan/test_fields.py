"""Every field, in every way that people write it."""

from dataclasses import replace

import pytest

from clew.plan import Check, Fields, PlanFile


def settings(fields):
    return replace(fields, lines={})


def on_box(lines):
    return settings(
        PlanFile("- [ ] a\n" + "".join(f"  {line}\n" for line in lines.split("\n"))).outline.actions[0].fields
    )


def on_phase(lines):
    return settings(PlanFile(f"# Job\n## Phase 1: A\n{lines}\n\n- [ ] a\n").outline.phases[0].fields)


def on_plan(lines):
    return settings(PlanFile(f"{lines}\n\n## Phase 1: A\n- [ ] a\n").outline.fields)


def commands(*texts):
    return Fields(checks=tuple(Check("command", text) for text in texts))


@pytest.mark.parametrize(
    "written",
    [
        *("Verify: `t -x`", "- Verify: `t -x`", "* VERIFY:`t -x`.", "1. verify : `t -x`", "- Verification: `t -x`"),
        *("- **Verify:** `t -x`", "- **Verify**: `t -x`", "- **Verify: `t -x`**", "- _Verify: `t -x`_"),
        *("- `Verify`: `t -x`", "- Verify：`t -x`", "- Verify:\xa0`` t -x ``", "- Verify: ```t -x```"),
        *("- Verify: `t -x` <!-- slow -->", "- Verify: `t -x`\\\nmore", "- Verify: `t\n  -x`", "- Verify:\n  `t -x`"),
        *("- Verify:\n  - `t -x`", "- Verify:\n  - Run: `t -x`", "- Verify:\n\n  `t -x`", "- Verify: `t -x`\n  -"),
        *("- Verify:\n  ```sh\n  t -x\n  ```", "- Verify:\n```\nt -x\n```", "\nVerify:\n```console\n$ t -x\nok\n```"),
    ],
)
def test_spellings_of_a_command_check(written):
    assert on_box(written) == commands("t -x")


@pytest.mark.parametrize(
    ("written", "expected"),
    [
        ("- Verify: `a`\n- Verify: `b`", commands("a", "b")),
        ("- Verify:\n  ```\n  a\n  b\n  ```", commands("a\nb")),
        ("- Verify:\n  ```json\n  {}\n  ```", Fields(checks=(Check("prose", "{}"),))),
        ("- Verify: `f()` returns\n  `None`", Fields(checks=(Check("prose", "`f()` returns `None`"),))),
        ("Verify: Human\nThen go on.", Fields(checks=(Check("human", "Human"),))),
        ("- Verify: human names sort well", Fields(checks=(Check("prose", "human names sort well"),))),
        ("- Verify once: `! t`", Fields(checks=(Check("command", "! t", once=True),))),
        ("- Run: `a`\n- Run: `b`", Fields(run="a\nb")),
        ("- Run:\n  - `a`\n  - `b`", Fields(run="a\nb")),
        ("- Gate: defer", Fields(defer=True)),
        ("- For each: `a/*`, `b/*`\n- Batch: 50", Fields(for_each=("a/*", "b/*"), batch=50)),
        ("- May edit: tests/**\n- Allow secrets: `f/*`", Fields(may_edit=("tests/**",), allow_secrets=("f/*",))),
        ("- Approval: required by legal", Fields(approval=True)),
        ("- Approval: not required", Fields(approval=False)),
        ("- Skip: later", Fields(skip="later")),
        ("- Timeout: 1h30m\n- Access: read-only", Fields(timeout=5400, access="read")),
        ("- Agent: `Codex`\n- Model: `m`\n- Tools: `Bash,Edit`", Fields(agent="codex", model="m", tools="Bash,Edit")),
    ],
)
def test_on_a_box(written, expected):
    assert on_box(written) == expected


@pytest.mark.parametrize(
    "written",
    [
        *("- Model: User", "- Colour: `red`", "- Run: the tests", "- Access: via the gateway", "- `timeout`: 30"),
        *("- Run: `t`\n- Expected: FAIL", "```\nVerify: `t`\n```", "<!-- Run: `t` -->", "- Skip: no"),
    ],
)
def test_an_unknown_name_or_a_value_that_does_not_fit_is_prose(written):
    assert on_box(written) == Fields()


@pytest.mark.parametrize(
    ("written", "expected"),
    [
        ("**Outcome:** a\nlist\n**Context:** map_reduce", Fields(outcome="a list", context="map-reduce")),
        ("Outcome:\n- a\n- b", Fields(outcome="a; b")),
        ("Sources: `a`,\n`b` (short)\nContext: Extract (4,000 lines)", Fields(sources=("a", "b"), context="extract")),
        ("- Needs: `1`, 2 and 3\n- Parallel: yes", Fields(needs=[1, 2, 3], parallel=True)),
        ("- Unit: parent\n- Skill: `porting`", Fields(unit="parent", skill="porting")),
        ("- Max cost: $1,500\n- Max tokens: 1.5M", Fields(max_cost=1500, max_tokens=1_500_000)),
        ("### Validation Commands\n- `a`", Fields(gates=("a",))),
    ],
)
def test_on_a_phase(written, expected):
    assert on_phase(written) == expected


@pytest.mark.parametrize(
    ("written", "expected"),
    [
        ("- Setup: `npm ci`\n- Copy: .env", Fields(setup="npm ci", copy=(".env",))),
        ("Created: 2026-01-02\nWorkstream: api", Fields(created="2026-01-02", workstream="api")),
        (
            "| Field | Value |\n|---|---|\n| **Gate** | `a \\| b` |\n| Owner | me |",
            Fields(gates=("a | b",), owner="me"),
        ),
        ("| Field | Value | Why |\n|---|---|---|\n| Max cost | $5 | thrift |", Fields(max_cost=5)),
        ("| Owner | Max Iterations | Size |\n|---|---|---|\n| me | 9 | M |", Fields(owner="me", max_iterations=9)),
        ("# Job\n## API\n| Option | Default |\n|---|---|\n| timeout | 30 |", Fields()),
        ("## Phases\n### Escape Hatches\n- Max iterations: 7", Fields(max_iterations=7)),
        ("## Escape Hatches\n- Max iterations: 7\n- [ ] added later", Fields(max_iterations=7)),
        ('---\ntest_command: "t" # all\nmax_iterations: 5\n---', Fields(gates=("t",), max_iterations=5)),
        (
            "---\ngate:\n  - a\n  - b\nprotect: **/t\nmodel: m\n---",
            Fields(gates=("a", "b"), protect=("**/t",), model="m"),
        ),
        ("---\ngate: |\n  cd x\n  t\n---", Fields(gates=("cd x\nt",))),
    ],
)
def test_on_the_plan(written, expected):
    assert on_plan(written) == expected


@pytest.mark.parametrize(
    ("written", "gates"),
    [
        ("- `a` (uses `x`)\n- **Lint**: `b`\n- Run `c`\n- `d` and `e`\n- See `notes.md`", "a|b|c|d|e"),
        ("```bash\n# all\na\n\nb\n```\n```text\n2 passed\n```", "a|b"),
        ("```\ncd x && y\na\n```", "cd x && y\na"),
        ("```\npy -c '\nx\n'\n```", "py -c '\nx\n'"),
        ("### Back end\n`a`\n### Front end\n| What | How |\n|---|---|\n| lint | `b` |", "a|b"),
    ],
)
def test_validation_commands_are_gates(written, gates):
    assert "|".join(on_plan(f"## Validation Commands\n{written}").gates) == gates


def test_a_field_belongs_to_its_box_else_its_phase_else_the_plan():
    outline = PlanFile(
        "Timeout: 1h\n## A\n- [ ] a\n  - [ ] b\n    - Timeout: 3s\n  - Timeout: 2m\n- Timeout: 9m\n"
    ).outline
    parts = (outline, *outline.phases, *outline.actions)
    assert [part.fields.timeout for part in parts] == [3600, 540, 120, 3]
