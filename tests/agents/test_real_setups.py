"""The real CLIs in homes and repositories as people have them, against the mock model."""

import json
import shutil
import tempfile

import pytest

from clew.base.process.sandbox import why_not

from support import caching, real_clis
from support.real_calls import DONE, SUBSCRIPTION, TOO_LATE, call, file_tool
from support.world import CLEW, boxes, plan, require

pytestmark = pytest.mark.outside
MEMORY = "# Memory\n\n## Decisions\n" + "".join(
    f"- Module m{n} keeps its own cache, since the shared one lost writes under load.\n" for n in range(58)
)
"""800 words."""


def sent(request):
    return json.dumps(request["body"])


def test_codex_counts_its_subagents(w):
    spawn = {
        "tool": "spawn_agent",
        "namespace": "collaboration",
        "input": {"task_name": "helper", "message": "Go.", "fork_turns": "none"},
    }
    wait = {"tool": "wait_agent", "namespace": "collaboration", "input": {"timeout_ms": 60_000}}
    parent = [turn | {"usage": {"input": 1000, "output": 10}} for turn in (spawn, wait, DONE)]
    reply, requests = call(w, "codex", parent, subagent=[DONE | {"usage": {"input": 50_000, "output": 500}}])
    assert len(requests) == 4 and reply.usage[:2] == (53_000, 530)


@pytest.mark.parametrize(
    ("env", "payer"),
    [
        ({}, "ANTHROPIC_API_KEY is set, so Claude Code bills that API key"),
        (SUBSCRIPTION, "CLAUDE_CODE_OAUTH_TOKEN is set, so Claude Code bills the subscription"),
    ],
)
def test_doctor_and_a_run_say_which_login_pays(w, env, payer):
    w.setup(plan(boxes(2)))
    script = [[{"shell": f"mkdir -p out; echo ok > out/t{n}"}, DONE] for n in (1, 2)]
    for command in ("doctor", "run"):
        ran, _ = real_clis.run(
            w, "claude", script, [CLEW, command, "--agent", "claude"], env=env | {"PATH": only(w, "claude")}
        )
        assert " ".join(ran.exits(0).out.split()).count(payer) == 1


def only(w, cli):
    """A PATH with this CLI and no other, so that doctor has one to start."""
    (w.side / "only").mkdir(exist_ok=True)
    for name in (cli, "node"):
        if not (link := w.side / "only" / name).exists():
            link.symlink_to(real_clis.program(name))
    return f"{w.side}/only:{w.env['PATH']}"


@pytest.mark.parametrize(
    ("cli", "file", "login", "payer"),
    [
        (
            "claude",
            ".claude/.credentials.json",
            {"claudeAiOauth": {"accessToken": "dummy", "scopes": ["user:inference"], "subscriptionType": "max"}},
            "It bills your Claude subscription.",
        ),
        ("codex", ".codex/auth.json", {"OPENAI_API_KEY": "dummy"}, "It bills a stored API key."),
    ],
)
def test_doctor_names_the_stored_login(w, cli, file, login, payer):
    w.setup(plan(boxes(1)))
    w.write(w.home / file, json.dumps(login))
    w.write(w.home / ".codex/config.toml", "")
    ran, _ = real_clis.run(w, cli, [[DONE]], [CLEW, "doctor"], env={"ANTHROPIC_API_KEY": None, "PATH": only(w, cli)})
    assert payer in ran.exits(0).out


@pytest.mark.parametrize(("cli", "share"), [("claude", caching.anthropic), ("codex", caching.openai)])
def test_most_of_a_first_request_can_come_from_the_cache(w, cli, share):
    w.setup(plan(boxes(3)), files={"MEMORY.md": MEMORY})
    said = "Result: done\nLearning: Lesson {0} was hard to find.\nHandoff: It is in out/t{0}."
    script = [[{"shell": f"mkdir -p out; echo ok > out/t{n}"}, {"say": said.format(n)}] for n in (1, 2, 3)]
    ran, requests = real_clis.run(w, cli, script, [CLEW, "run", "--agent", cli])
    ran.exits(0)
    first, second, third = (request["body"] for request in requests if not request["history"])
    assert share(first, second) >= 0.9 and share(second, third) >= 0.9
    assert all(json.dumps(third).count(text) == 1 for text in ("Lesson 2 was", "Module m57", "# One action"))


GUARDED = (".claude/skills/port/SKILL.md", ".husky/pre-commit", ".npmrc", ".pre-commit-config.yaml", "lefthook.yml")


def test_claude_may_write_the_files_that_it_guards(w):
    turns = [file_tool(w, "claude", "write", name) for name in GUARDED]
    reply, _ = call(w, "claude", [*turns, {"shell": "mkdir -p .vscode && echo x > .vscode/tasks.json"}, DONE])
    assert (
        not reply.denied and [w.read(name) for name in GUARDED] == ["x"] * 5 and w.read(".vscode/tasks.json") == "x\n"
    )


def test_claude_is_allowed_nothing_else_that_it_asks_about(w):
    w.write(
        w.home / ".claude/settings.json", json.dumps({"permissions": {"ask": ["Edit(.npmrc)", "Bash(touch .asked)"]}})
    )
    turns = [file_tool(w, "claude", "write", name) for name in (".npmrc", ".git/hooks/post-commit", "../home/.bashrc")]
    turns += [
        {"shell": command} for command in ("touch .asked", "echo x > ~/.zshrc; touch .npmrc", "git push; touch .npmrc")
    ]
    reply, _ = call(w, "claude", [*turns, DONE])
    assert len(reply.denied) == 6 and w.clean() and not list(w.home.glob(".*shrc")), reply.denied


@pytest.mark.parametrize("limit", [{"access": "read"}, {"tools": "Read, Bash(true), Write(src/**)"}])
def test_claude_may_not_write_guarded_files_beyond_the_plans_limits(w, limit):
    call(w, "claude", [file_tool(w, "claude", "write", ".npmrc"), {"shell": "touch .npmrc"}, DONE], **limit)
    assert w.clean()


def test_claude_under_managed_rules_is_parked_with_the_cause_after_two_attempts(w):
    w.setup(plan(boxes(1)))
    w.write(w.side / "etc/claude-code/managed-settings.json", '{"allowManagedPermissionRulesOnly": true}')
    managed = [
        "unshare",
        "--mount",
        "sh",
        "-c",
        f'mount -t overlay none -o lowerdir={w.side}/etc:/etc /etc && exec "$@"',
        "sh",
    ]
    turns = [file_tool(w, "claude", "write", "out/t1"), file_tool(w, "claude", "write", ".npmrc"), DONE]
    ran, requests = real_clis.run(w, "claude", [turns], [*managed, CLEW, "run", "--agent", "claude"])
    said = " ".join(ran.exits(3).out.split())
    assert "sets allowManagedPermissionRulesOnly" in said and "denied it permission for: Write" in said
    assert len(requests) == 6 and not (w.repo / ".npmrc").exists()
    assert "denied it permission for: Write" in sent(requests[3])


@pytest.mark.parametrize(
    ("cli", "limit"), [("claude", "BASH_MAX_TIMEOUT_MS"), ("opencode", "OPENCODE_EXPERIMENTAL_BASH_DEFAULT_TIMEOUT_MS")]
)
def test_a_command_may_run_for_as_long_as_the_call(w, cli, limit):
    """The CLI tells the model its limits, which saves waiting for two minutes."""
    _, requests = call(w, cli, [DONE], timeout=1234)
    assert "1234000" in sent(requests[0]) and "120000" not in json.dumps(requests[0]["body"]["tools"])
    _, requests = call(w, cli, [DONE], {limit: "4321000"}, timeout=1234)
    assert "4321000" in sent(requests[0])


def test_a_personal_style_and_language_do_not_reach_claude(w):
    w.write(w.home / ".claude/settings.json", '{"outputStyle": "Learning", "language": "klingon"}')
    _, personal = real_clis.run(w, "claude", [[DONE]], ["claude", "-p", "Do the task."])
    _, requests = call(w, "claude", [DONE])
    for mark in ("klingon", "Learning"):
        assert mark in sent(personal[0]) and mark not in sent(requests[0])


def test_extra_flags_join_clews_own(w):
    flags = ["--settings", '{"env": {"MINE": "set"}}', "--append-system-prompt", "FLAG-MARK"]
    w.setup(plan(boxes(1)), files={".clew/config.toml": f"agents.claude.args = {json.dumps(flags)}"})
    turns = [
        file_tool(w, "claude", "write", ".npmrc"),
        {"shell": "mkdir out; [ $MINE = set ] && echo ok > out/t1"},
        DONE,
    ]
    ran, requests = real_clis.run(w, "claude", [turns], [CLEW, "run", "--agent", "claude"])
    ran.exits(0)
    assert w.read(".npmrc") == "x" and "FLAG-MARK" in sent(requests[0]) and "# One action" in sent(requests[0])


@pytest.mark.parametrize(("cli", "sandbox"), [("codex", False), ("codex", True), ("claude", True), ("opencode", True)])
def test_a_heredoc_works_in_zsh(w, cli, sandbox):
    require(shutil.which("zsh") and not why_not(), "this needs zsh and bubblewrap")
    call(
        w,
        cli,
        [{"shell": "zsh -c 'cat > made <<END\ntext\nEND'"}, DONE],
        {"SHELL": shutil.which("zsh")},
        sandbox=sandbox,
    )
    assert w.read("made") == "text\n"


def test_codex_may_write_its_skills_and_build_caches_but_no_more(w):
    w.setup("text", files={".agents/skills/a/SKILL.md": "old"})
    for cache in ("go-build", "other"):
        (w.home / ".cache" / cache).mkdir(parents=True)
    places = ".agents/skills/a .codex ~/.cache/go-build ~/.cache/other .git"
    call(
        w,
        "codex",
        [{"shell": f"for place in {places}; do mkdir -p $place; touch $place/new; done"}, DONE],
        {"XDG_CACHE_HOME": None},
    )
    assert w.sh("find . ~/.cache -name new | sort").replace(str(w.home), "~").split() == [
        "./.agents/skills/a/new",
        "./.codex/new",
        "~/.cache/go-build/new",
    ]


def test_codex_can_bind_a_port_with_the_documented_flags(w):
    flags = [
        "-c",
        "sandbox_workspace_write.network_access=true",
        "-c",
        "features.network_proxy={enabled=true,allow_local_binding=true}",
    ]
    bind = "import socket; s = socket.create_server(('127.0.0.1', 0)); socket.create_connection(s.getsockname())"
    reach = f"import socket; socket.create_connection(('127.0.0.1', {real_clis.PORT}))"
    turns = [{"shell": f'python3 -c "{bind}" && touch bound; python3 -c "{reach}" && touch reached'}, DONE]
    call(w, "codex", turns)
    assert w.clean()
    w.write(w.home / ".config/clew/config.toml", f"agents.codex.args = {json.dumps(flags)}")
    call(w, "codex", turns)
    assert w.sh("ls") == "bound"


@pytest.mark.parametrize("wait", ["", " Please retry in 2s."])
def test_opencode_waits_out_a_short_limit(w, wait):
    limit = {"error": 429, "message": f"You exceeded your current quota.{wait}", "headers": {"retry-after": "2"}}
    reply, _ = call(w, "opencode", [{"shell": "true"}, limit, DONE])
    assert (reply.ending, reply.report.result) == ("finished", "done"), reply.transcript


def test_opencode_may_read_dependencies_and_nothing_else_outside(w):
    with tempfile.TemporaryDirectory(dir="/var/tmp") as top:  # All of /tmp is open to it.
        w.write(f"{top}/go/pkg/mod/lib/a.go", "LIBRARY-MARK")
        w.write(f"{top}/diary.txt", "PRIVATE-MARK")
        turns = [file_tool(w, "opencode", "read", f"{top}/{name}") for name in ("go/pkg/mod/lib/a.go", "diary.txt")]
        turns += [file_tool(w, "opencode", "write", name) for name in (f"{top}/go/pkg/mod/lib/a.go", "gems/mine")]
        reply, requests = call(w, "opencode", [*turns, DONE])
        assert "LIBRARY-MARK" in sent(requests[-1]) and "PRIVATE-MARK" not in sent(requests[-1]), reply.transcript
        assert w.read(f"{top}/go/pkg/mod/lib/a.go") == "LIBRARY-MARK" and w.read("gems/mine") == "x"


def test_gemini_keeps_clews_variables_on_github_and_still_hides_others(w):
    mine = {"security": real_clis.GEMINI["security"] | {"environmentVariableRedaction": {"allowed": ["MINE"]}}}
    w.write(w.home / ".gemini/settings.json", "// Mine\n" + json.dumps(real_clis.GEMINI | mine))
    w.setup(plan(boxes(1)))
    turns = [{"shell": f"env > {w.side}/env; mkdir out; echo ok > out/t1"}, DONE]
    env = {"GITHUB_SHA": "0" * 40, "MINE": "kept", "OTHER": "hidden"}
    real_clis.run(w, "gemini", [turns], [CLEW, "run", "--agent", "gemini"], env=env)[0].exits(0)
    names = {line.partition("=")[0] for line in w.read(w.side / "env").splitlines()}
    assert {"CLEW_ROLE", "CLEW_ACTION", "CLEW_RUN", "CLEW_GUARDIAN", "GIT_COMMITTER_EMAIL", "MINE"} <= names
    assert "OTHER" not in names


@pytest.mark.parametrize("cli", ["claude", "codex", "opencode"])
def test_silence_ends_a_call_only_while_no_tool_runs(w, cli):
    slow = {"shell": "sleep 25; touch made"} | ({"input": {"yield_time_ms": 30_000}} if cli == "codex" else {})
    reply, _ = call(w, cli, [slow, TOO_LATE], idle_timeout=20)
    assert (reply.ending, w.sh("ls")) == ("timeout", "made") and "idle_timeout" in reply.detail, reply.transcript
