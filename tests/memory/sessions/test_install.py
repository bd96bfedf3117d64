import json
import subprocess

import pytest
from hypothesis import given
from hypothesis import strategies as st

from clew.memory import Memory
from clew.memory.sessions.install import set_up
from clew.memory.sessions.jsonc import JsonSettings

AGENTS = ("claude", "codex", "gemini", "opencode", "cursor")
THEIRS = {
    "CLAUDE.md": "# Mine\r\n\r\nNo final line end",
    "AGENTS.md": "\ufeff# Mine\n",
    ".claude/settings.json": '{\n\t"hooks": {\n\t\t"Stop": [{"hooks": [{"command": "mine"}]}]\n\t}\n}',
    ".mcp.json": '{"mcpServers": {"mine": {"command": "é"}}}\n',
    ".codex/config.toml": '# mine\nmodel = "x"\n\n[mcp_servers.mine]\ncommand = "y"\n',
    ".gemini/settings.json": '{\n    // mine\n    "theme": "dark" // "too"\n}\n',
    "opencode.jsonc": '{\r\n  "$schema": "https://opencode.ai/config.json",\r\n}\r\n',
    ".cursor/hooks.json": '{\n  "version": 1,\n  "hooks": {\n    "stop": [\n      {"command": "mine"}\n    ]\n  }\n}\n',
}


def tree(w):
    paths = (path for path in w.repo.rglob("*") if ".git" not in path.parts)
    return {str(path.relative_to(w.repo)): path.is_file() and path.read_bytes() for path in paths}


@pytest.mark.parametrize("files", [{}, THEIRS], ids=["bare", "theirs"])
@pytest.mark.parametrize("agent", AGENTS)
def test_twice_is_once_and_removal_gives_every_byte_back(inside, agent, files):
    for path, text in files.items():
        inside.write(path, text)
    before = tree(inside)
    set_up(inside.repo, agent, remove=False)
    once = tree(inside)
    assert sum(b"clew" in (content or b"") for content in once.values()) >= 3
    assert "Nothing to change" in set_up(inside.repo, agent, remove=False)[0] and tree(inside) == once
    set_up(inside.repo, agent, remove=True)
    assert tree(inside) == before


def test_agents_share_a_block_and_a_skill_until_the_last_goes(inside):
    inside.sh("echo mine > AGENTS.md; ln -s AGENTS.md GEMINI.md")
    before = tree(inside)
    for agent in AGENTS:
        set_up(inside.repo, agent, remove=False)
    assert not (inside.repo / "CLAUDE.md").exists(), "it would hide AGENTS.md from Claude Code"
    for agent in AGENTS:
        assert inside.read("AGENTS.md").count("## Project memory") == 1 and inside.sh("ls .agents/skills")
        set_up(inside.repo, agent, remove=True)
    assert tree(inside) == before


@pytest.mark.parametrize("text", ['{\n"hooks": [1]}', '{"a": 1\n"b": 2}', '\n{"a":', "{\n'a': 1}"])
def test_settings_that_cannot_be_merged_change_nothing(w, text):
    w.write(".claude/settings.json", text)
    before = tree(w)
    assert ".claude/settings.json:2:" in w.clew("setup", "claude").exits(2).err and tree(w) == before


VALUES = st.recursive(st.integers() | st.text(max_size=4), lambda v: st.lists(v) | st.dictionaries(st.just("k"), v))


@given(st.dictionaries(st.text(max_size=3), VALUES, max_size=3), st.sampled_from([None, 2, "\t"]))
def test_a_splice_is_valid_json_and_can_be_undone(value, indent):
    text = json.dumps(value, indent=indent)
    settings = JsonSettings("x", text)
    settings.append(["hooks", "Stop"], {"a": [1]})
    assert json.loads(settings.text) == value | {"hooks": {"Stop": [{"a": [1]}]}}
    settings.remove(["hooks", "Stop"], lambda *_: True)
    assert settings.text == text


def hook(w, event, given='{"session_id": "s"}', **env):
    command = json.loads(w.read(".claude/settings.json"))["hooks"][event][0]["hooks"][0]["command"]
    done = subprocess.run(["/bin/sh", "-c", command], input=given.encode(), env=w.env | env, capture_output=True)
    assert (done.returncode, done.stderr) == (0, b"")
    return json.loads(done.stdout or "{}")


@pytest.fixture
def session(inside):
    Memory().add("fact", "FACT-MARK")
    set_up(inside.repo, "claude", remove=False)
    assert "FACT-MARK" in hook(inside, "SessionStart")["hookSpecificOutput"]["additionalContext"]
    return inside


def test_a_note_is_asked_for_once_and_only_after_work(session):
    assert hook(session, "Stop") == {}
    session.write("a.py", "work")
    assert hook(session, "Stop", '{"session_id": "s", "stop_hook_active": true}') == {}
    assert hook(session, "Stop")["decision"] == "block"
    assert hook(session, "SessionStart") and hook(session, "Stop") == {}


def test_a_session_that_left_a_note_is_not_asked(session):
    session.write("a.py", "work")
    Memory().add("log", "Did the work")
    assert hook(session, "Stop") == {}


def test_hooks_never_fail_a_session_and_keep_out_of_the_loop(session):
    session.write("a.py", "work")
    assert hook(session, "SessionStart", CLEW_ROLE="work") == hook(session, "Stop", CLEW_ROLE="work") == {}
    assert hook(session, "Stop", PATH="/nowhere") == hook(session, "Stop", XDG_CACHE_HOME="/dev/null") == {}
    assert hook(session, "SessionStart", "not json")
    session.sh("rm MEMORY.md")
    assert hook(session, "SessionStart") == {}


def test_cursor_gets_its_own_answers(w):
    w.clew("memory", "add", "--kind", "fact", "FACT-MARK").exits(0)
    given = '{"conversation_id": "c", "status": "completed", "loop_count": 0}'
    start = w.clew("memory", "hook", "start", "--cursor", stdin=given)
    w.write("a.py", "work")
    stop = w.clew("memory", "hook", "stop", "--cursor", stdin=given)
    assert "FACT-MARK" in json.loads(start.out)["additional_context"] and json.loads(stop.out)["followup_message"]


def test_cursor_is_briefed_once_though_it_fires_claudes_hooks_too(w):
    w.clew("memory", "add", "--kind", "fact", "FACT-MARK").exits(0)
    given = json.dumps({"conversation_id": "c", "cursor_version": "2.4", "workspace_roots": [str(w.repo)]})
    assert "FACT-MARK" in json.loads(w.clew("memory", "hook", "start", stdin=given).out)["additional_context"]
    w.clew("setup", "cursor").exits(0)
    assert json.loads(w.clew("memory", "hook", "start", stdin=given).out) == {}
    assert "FACT-MARK" in w.clew("memory", "hook", "start", "--cursor", stdin=given).out
