"""Agents that the settings name, and what a run says and does about any agent's set-up."""

import json

import pytest

from clew.agents import Request, load
from clew.base import config
from clew.base.errors import ClewError
from clew.base.events import Event
from clew.cli.views.events import EventFormatter
from clew.cli.views.live import LiveView

from support.world import HONEST, boxes, plan


def named(w, **scripts):
    for name, script in scripts.items():
        w.agent(f"echo {name} >> $SIDE/order\n{script}", name)
    return {".clew/config.toml": "".join(f'agents.{name}.command = "{name}"\n' for name in scripts)}


def order(w):
    return w.read(w.side / "order").split()


def test_names_work_in_a_ladder_and_lint_knows_them(w):
    w.setup(plan(boxes(1), "- Agent: `Cheap`, `strong`\n- Inspect: no"), files=named(w, cheap="echo no", strong=HONEST))
    assert "no agent called" not in w.clew("lint").exits(0).out + w.clew("run").exits(0).text
    assert order(w) == ["cheap", "strong"] and "Clew-Agent: strong" in w.sh("git log")


@pytest.mark.parametrize("name", ["Mine", "mine, claude", "copilot"])
def test_a_name_without_backticks_gets_a_warning(w, name):
    w.setup(plan(boxes(1), f"- Agent: {name}"), files=named(w, mine=HONEST))
    assert w.clew("lint").exits(0).out.count("`Agent` is read as prose") == 1


@pytest.mark.parametrize("command", [["lint"], ["run", "--dry-run"]])
def test_faulty_settings_are_named_by_their_real_path(w, command):
    w.setup(plan(boxes(1)), files={".clew/config.toml": "agents.mine.acp = 1"})
    assert f"{w.repo}/.clew/config.toml: `agents.mine.acp` must be" in w.clew(*command).err


def test_doctor_finds_a_command_that_is_missing_and_a_reviewer_that_is_mistyped(w):
    settings = 'agent = "mine"\nreviewer = "mien"\nagents.mine.command = "cd . && a"\nagents.b.command = "X=1 gone -p"'
    w.setup(plan(boxes(1)), files={".clew/config.toml": settings})
    out = w.clew("doctor").exits(2).out
    assert "mine is the agent" in out and "The `reviewer` setting: There is no agent called `mien`" in out
    assert "b does not start" in out and "`gone` was not found" in out


def test_a_name_works_as_the_fallback(w):
    files = named(w, spare=HONEST)
    w.setup(plan(boxes(1)), files={name: f'{text}agents.gone.command = "gone"' for name, text in files.items()})
    assert "Using spare instead" in w.clew("run", "--agent", "gone", "--fallback", "spare").exits(0).text


@pytest.mark.parametrize(
    "command",
    [
        ["run", "--agent"],
        ["run", "--agent=mine", "--reviewer"],
        ["run", "--dry-run", "--fallback"],
        ["audit", "--agent"],
        ["doctor", "--agent"],
    ],
)
def test_a_mistyped_name_is_refused_before_anything_is_spent(w, command):
    w.setup(plan(boxes(1)), files=named(w, mine=HONEST))
    assert "Did you mean `mine`?" in w.clew(*command, "mien").exits(2).text and not w.calls()


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ('agents = ["claude"]', "must be a table of agents"),
        ('agents.mine = "mine --acp"', "`agents.mine` must be a table"),
        ('agents.gpt-4.1.command = "a"', 'in quotes: agents."gpt-4.1"'),
        ('agents.a.acp = "a"\nagents.A.acp = "b"', "has `a` twice"),
        ('agents.mine.cmd = "a"', "has no setting called `cmd`"),
        ('agents.mine = {acp = "a", command = "b"}', "both `acp` and `command`"),
        ('agents.mine.acp = ["a", "b"]', "must be a shell command"),
        ('agents.mine.command = " "', "must be a shell command"),
        ('agents.cluade.args = ["-x"]', "needs `acp` or `command`"),
        ('agents.mine = {acp = "a", args = ["-x"]}', "only for a built-in agent"),
        ("agents.claude.args = [1]", "must be a list of flags"),
        ('agents.claude.args = "it\'s"', "must be a list of flags"),
        ('agents."a, b".acp = "a"', "cannot be an agent's name"),
        ('idle_timeout = "soon"', "a length of time"),
    ],
)
def test_a_bad_setting_is_named(inside, text, cause):
    inside.write(".clew/config.toml", text)
    with pytest.raises(ClewError, match=cause):
        config.load(inside.repo)


def test_a_project_adds_to_the_users_agents_and_replaces_one_of_the_same_name(inside):
    inside.write(inside.home / ".config/clew/config.toml", 'agents.a.acp = "old"\nagents.b.command = "b"')
    inside.write(".clew/config.toml", 'agents.A.command = "new"')
    assert {name: (each.acp, each.command) for name, each in config.load(inside.repo).agents.items()} == {
        "a": (None, "new"),
        "b": (None, "b"),
    }


@pytest.mark.parametrize("name", ["claude", "codex", "gemini", "opencode", "copilot", "cursor", "qwen"])
def test_args_reach_a_built_in_cli_as_they_are_written(inside, name):
    inside.write(".clew/config.toml", f"agents.{name}.args = \"--flag '$a b'\"")
    launch = load(name, config.load(inside.repo)).launch(Request("", "work", inside.repo), inside.side / "scratch")
    argv = json.loads(launch.stdin)["argv"] if load(name).extra else launch.argv
    assert argv[argv.index("--flag") + 1] == "$a b" and not load(name).extra_args


def test_doctor_refuses_a_cli_that_is_too_old(w):
    w.setup(plan(boxes(1)))
    w.program(w.side / "bin/codex", "echo codex-cli 0.9.0")
    out = w.clew("doctor").exits(2).out
    assert "Codex 0.9.0 is too old" in out and f"Install {load('codex').oldest_version} or later" in out


@pytest.mark.parametrize(
    ("env", "note"),
    [
        ({}, ""),
        ({"CLAUDE_CODE_USE_BEDROCK": "0", "CLAUDE_CODE_OAUTH_TOKEN": "a", "ANTHROPIC_API_KEY": "b"}, "that API key"),
        ({"CLAUDE_CODE_USE_BEDROCK": "1", "ANTHROPIC_API_KEY": "b"}, "your AWS account"),
    ],
)
def test_the_strongest_variable_pays(inside, monkeypatch, env, note):
    for name, value in env.items():
        monkeypatch.setenv(name, value)
    assert load("claude").billing_note().partition(" bills ")[2].partition(",")[0] == note


def test_an_agent_that_is_denied_and_changes_nothing_is_tried_only_once_more(w):
    w.setup(plan(boxes(5)))
    denials = [{"tool_name": "Write", "tool_input": {"file_path": "out/t"}}]
    w.as_claude(f"echo '{json.dumps({'type': 'result', 'result': 'Result: done', 'permission_denials': denials})}'")
    events = list(map(json.loads, w.run("--json").exits(3).out.splitlines()))
    result = next(event for event in events if event["event"] == "result")
    assert result["denied"] == ["Write out/t"] and result["text"].startswith("The agent's CLI denied it permission")
    assert len(w.calls(None)) == 2 * len({call.action for call in w.calls()}) < 10


def test_silence_ends_a_call_but_output_keeps_it_alive(w):
    script = f"if first; then sleep 300; fi; for _ in $(seq 30); do echo busy >&2; sleep .2; done; {HONEST}"
    w.setup(plan(boxes(1)), script, {".clew/config.toml": 'idle_timeout = "4s"'})
    assert w.run().exits(0).text.count("quiet for 4.0s with no tool running") == 1 and len(w.calls()) == 2


def test_the_live_view_says_how_long_an_agent_has_been_quiet(monkeypatch, capsys):
    def shown_at(seconds):
        clock[0] = seconds
        view._live.console.print(view._render())
        return capsys.readouterr().out

    clock, view = [0], LiveView(EventFormatter())
    monkeypatch.setattr("clew.cli.views.live.time.monotonic", lambda: clock[0])
    view._update(Event("activity", "$ make", {"action": "1.1", "tokens": 0, "cost_usd": None}, 0))
    assert "quiet" not in shown_at(5) and "quiet for 2m" in shown_at(125)
