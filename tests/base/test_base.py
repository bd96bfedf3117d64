"""Amounts, globs, settings and the stored state."""

import pytest

from clew.base import config, globs, units
from clew.base.errors import ClewError
from clew.plan import PlanFile
from clew.plan.state import BoxState, State

from support.world import boxes, plan


@pytest.mark.parametrize(
    ("parse", "text", "value"),
    [
        (units.parse_duration, "1h30m", 5400),
        (units.parse_duration, "5 minutes", 300),
        (units.parse_duration, "90", 90),
        (units.parse_duration, "0s", None),
        (units.parse_duration, "5 mice", None),
        (units.parse_count, "1,500", 1500),
        (units.parse_count, "1.5M", 1_500_000),
        (units.parse_count, "1.5", None),
        (units.parse_count, "-1", None),
        (units.parse_dollars, "$1,200.50", 1200.5),
        (units.parse_dollars, "nan", None),
        (units.parse_share, "20%", 0.2),
        (units.parse_share, "100%", None),
    ],
)
def test_amounts(parse, text, value):
    assert parse(text) == value


FILES = ["a.md", "docs/b.md", "docs/old/c.md", "app/[id].ts", ".hidden/d.md"]


@pytest.mark.parametrize(
    ("patterns", "listed", "covered"),
    [
        (["*.md"], ["a.md"], ["a.md", "docs/b.md", "docs/old/c.md", ".hidden/d.md"]),
        (["docs/*"], ["docs/b.md"], ["docs/b.md", "docs/old/c.md"]),
        (["./docs/"], ["docs/b.md", "docs/old/c.md"], ["docs/b.md", "docs/old/c.md"]),
        (["docs/**/*.md", "!old"], ["docs/b.md"], ["docs/b.md"]),
        (["app/[id].ts"], ["app/[id].ts"], ["app/[id].ts"]),
    ],
)
def test_globs(patterns, listed, covered):
    assert globs.select(FILES, patterns) == listed
    assert [path for path in FILES if globs.covers(patterns, path)] == covered


def test_a_project_that_picks_its_agent_gets_none_of_the_users_choice(inside):
    (inside.home / ".config/clew").mkdir(parents=True)
    (inside.home / ".config/clew/config.toml").write_text('agent = "claude"\nmodel = "m"\ntimeout = "5m"\n')
    inside.write(".clew/config.toml", 'agent-cmd = "mine"\n')
    assert config.load(inside.repo) == config.Config(agent_cmd="mine", timeout=300)


@pytest.mark.parametrize("text", ["agent = ", "review = 1", "prices.codex = 3", 'timeout = "soon"', "\xff"])
def test_bad_settings_name_their_file(inside, text):
    inside.write(".clew/config.toml", text.encode("latin-1"))
    with pytest.raises(ClewError, match=r"config\.toml"):
        config.load(inside.repo)


def test_any_text_survives_the_state_comment():
    parsed = PlanFile(plan(boxes(1)))
    key, hostile = parsed.outline.actions[0].key, "--> \n- [ ] box\n```\u2028 \\ <!--"
    parsed.state = State(iteration=1, notes=[hostile], records={key: BoxState(failure=hostile)})
    parsed.ledger.write_state([], parsed.state.dump(parsed.keyed))
    assert PlanFile.decode(parsed.encode(), "PRD.md").state == parsed.state


# As the first release writes it. Every later release must read this whole.
FORMAT_1 = """\
- [x] Make it
- [ ] Ship it

## State

- Format: 1

<!-- clew:state
{"signal": "BLOCKED_NEED_HUMAN",
 "iteration": 4,
 "usage": {"input_tokens":900,"output_tokens":40,"cached_tokens":300,"cost_usd":0.25},
 "allowance": 14,
 "open": 1,
 "notes": ["Be brief"],
 "evidence": {"verified":"4320173f"},
 "records": {"4ec955a9":{"attempts":2,"parked":"Where to?"}}}
-->
"""


def test_format_1(w):
    w.write("PRD.md", FORMAT_1)
    status = w.status()
    assert [(a["state"], a["evidence"]) for a in status["actions"]] == [("done", "verified"), ("blocked", None)]
    assert (status["iteration"], status["usage"]["cost_usd"], status["blockers"][0]["question"]) == (
        4,
        0.25,
        "Where to?",
    )


@pytest.mark.parametrize(
    ("old", "new", "cause"), [("Format: 1", "Format: 2", "newer clew"), (": 4,", ': "x",', "damaged")]
)
def test_a_state_that_cannot_be_read_is_refused(w, old, new, cause):
    w.write("PRD.md", FORMAT_1.replace(old, new))
    assert cause in w.clew("status").exits(2).err
