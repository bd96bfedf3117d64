"""After `clew setup`, the real CLIs show the model the briefing, the block, the skill and the server."""

import json

import pytest

from support import real_clis

COMMANDS = {
    "claude": ["claude", "-p", "Work.", "--permission-mode", "dontAsk", "--allowedTools", "Bash"],
    "codex": ["codex", "exec", "--trust", "--dangerously-bypass-hook-trust", "-s", "workspace-write", "Work."],
    "gemini": ["gemini", "--approval-mode", "yolo", "-p", "Work."],
    "opencode": ["opencode", "run", "--title", "t", "Work."],
}


@pytest.mark.outside
@pytest.mark.parametrize("cli", COMMANDS)
def test_a_session_is_briefed_and_asked_for_a_note(w, cli):
    lessons = "".join(f"- Lesson {n} is long enough to fill the whole of the briefing\n" for n in range(400))
    w.write("MEMORY.md", f"# Memory\n## Blockers\n- FIRST-MARK\n## Lessons\n{lessons}- LAST-MARK\n")
    w.clew("setup", cli).exits(0)
    w.setup("")
    script = [[{"shell": "touch made"}, {"say": "done"}, {"say": "nothing to note"}]]
    # Before it loads a plugin, OpenCode tries to install its own library, and there is no network here.
    env = {"GEMINI_CLI_TRUST_WORKSPACE": "true", "npm_config_fetch_retries": "0"}
    env["CLAUDE_CODE_MCP_STARTUP_WAIT_MS"] = "120000"  # On a busy machine it would start without the server's tools.
    ran, requests = real_clis.run(w, cli, script, COMMANDS[cli], env=env)
    ran.exits(0)
    first = json.dumps(requests[0])
    for mark in (
        "FIRST-MARK",
        "Lesson 300 is",
        "LAST-MARK",
        "outlasts your context",
        "clew-memory/SKILL.md" if cli == "codex" else "Read and keep this",
    ):
        assert mark in first
    if cli != "codex":  # Codex does not wait for a server to start.
        assert "clew__search" in first or "clew_search" in first
    assert w.sh("git status --porcelain") == "?? made"
    if cli != "opencode":  # `opencode run` exits as the session goes idle, which is when its plugin asks.
        assert ["Leave a note" in json.dumps(request) for request in requests] == [False, False, True]
