import re
import shutil
import subprocess

import pytest
import yaml

from clew.authoring import schedule

from support.world import FAKE_KEY, boxes, plan, require

AWKWARD = '100% of it\'s $HOME\\\\ "x" \\%'


def as_cron_reads(line):
    """Cron takes five fields, ends the command at a bare `%`, and drops the backslash before `%` or a backslash."""
    command = re.match(r"(?:\\.|[^%])*", line.split(" ", 5)[5])[0]
    return re.sub(r"\\(.)", lambda match: match[1] if match[1] in "%\\" else match[0], command)


@pytest.mark.parametrize("read", [as_cron_reads, lambda line: line.split(" ", 5)[5]])
def test_the_cron_line_works_in_a_bare_environment(w, read):
    w.repo = w.repo.rename(w.repo.with_name(AWKWARD))
    w.setup(plan(boxes(1) + "  - Verify: `clew check exists out/t1`\n"), files={"50% plan.md": "- [ ] a"})
    agent = f"SIDE={w.side} agent; date +%F"
    ran = w.clew("schedule", "run", "--agent-cmd", agent, "--at", "23:05").exits(0)
    [line] = ran.out.splitlines()
    assert line.startswith("5 23 * * * ") and "crontab -e" in ran.err and not w.calls()
    subprocess.run(["env", "-i", "/bin/sh", "-c", read(line)], cwd="/", check=True)
    assert w.made() == 1 and w.clean() and "TASK_COMPLETE" in w.read(".git/clew/run.log")


@pytest.mark.quick
def test_a_long_path_is_cut_to_fit_and_keys_are_never_printed(w):
    w.setup(plan(boxes(1)))
    w.as_claude("")
    for number in range(30):
        (folder := w.side / f"folder-{number}").mkdir()
        w.env["PATH"] += f":{folder}"
    w.env["ANTHROPIC_API_KEY"] = FAKE_KEY
    ran = w.clew("schedule", "--on", "Fri").exits(0)
    assert ran.out.startswith("0 2 * * 5 ") and len(ran.out) < 1000 and f"{w.side}/bin" in ran.out
    assert FAKE_KEY not in ran.text and "ANTHROPIC_API_KEY is not passed on" in ran.err
    assert f"{w.side}/folder-0:" in ran.out and "folder-29" not in ran.out and "its PATH leaves out" in ran.err


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["--at", "25:00"], "not a time of day"),
        (["run", "--max-cots", "5"], "--max-cost"),
        (["run", "--agent", "cluade"], "Did you mean `claude`?"),
        (["run", "gone.md"], "no plan at gone.md"),
        (["run", "--agent-cmd", "a\nb"], "line break"),
        (["run", "--agent-cmd", f"KEY={FAKE_KEY} a"], "secret"),
    ],
    ids=range(6),
)
def test_a_slip_shows_now_and_not_in_the_night(w, arguments, cause):
    w.setup(plan(boxes(1)))
    ran = w.clew("schedule", *arguments).exits(2)
    assert cause in ran.err and not ran.out


@pytest.mark.outside
def test_systemd_accepts_the_units(w):
    require(shutil.which("systemd-analyze"), "systemd is not installed")
    w.repo = w.repo.rename(w.repo.with_name("100% of it's"))
    w.setup(plan(boxes(1)))
    out = w.clew("schedule", "--as", "systemd", "--on", "sat", "--agent-cmd", 'a "$X" %h').exits(0).out
    assert r'"a \"$$X\" %%h"' in out and "OnCalendar=Sat *-*-* 02:00:00" in out
    units = re.findall(r"^# \S+/(\S+)\n((?:(?!#).*\n)+)", out, re.M)
    for name, text in units:
        (w.side / name).write_text(text)
    done = subprocess.run(["systemd-analyze", "verify", *(w.side / name for name, _ in units)], capture_output=True)
    assert len(units) == 2 and done.returncode == 0 and b"clew-" not in done.stderr


def test_the_workflow_carries_on_from_its_own_branch(w):
    w.setup(plan(boxes(2)))
    agent = "bash $SIDE/bin/agent # ${{ x }}"
    out = w.clew("schedule", "--as", "github", "run", "--once", "--agent-cmd", agent).exits(0).out
    job = yaml.safe_load(out)["jobs"]["clew"]
    script = "\n".join(step["run"] for step in job["steps"][3:])
    assert "${{" not in script
    env = w.env | job["env"] | {"GITHUB_SHA": w.sh("git rev-parse HEAD")}
    for night in ("1", "2"):
        w.sh(f"git clone -q . ../{night}")
        subprocess.run(["bash", "-ec", script], cwd=w.repo.parent / night, env=env, check=True, capture_output=True)
    assert w.sh("git ls-tree -r --name-only clew-schedule/run out").split() == ["out/t1", "out/t2"]
    assert len(w.calls()) == 2 and w.made() == 0


def test_the_workflow_installs_the_agent_and_names_its_key(w):
    w.setup(plan(boxes(1)))
    workflow = yaml.safe_load(w.clew("schedule", "--as", "github", "--agent", "gemini").exits(0).out)
    _, _, install, _, run, _ = workflow["jobs"]["clew"]["steps"]
    assert "@google/gemini-cli" in install["run"] and run["env"] == {"GEMINI_API_KEY": "${{ secrets.GEMINI_API_KEY }}"}


@pytest.mark.parametrize(
    ("arguments", "wanted"),
    [
        (["run"], ["codex", "gemini"]),
        (["run", "--agent-cmd", "mine", "--reviewer", "claude"], ["claude"]),
        (["audit"], []),
        (["audit", "--agent", "codex"], ["codex"]),
    ],
)
def test_the_workflow_installs_the_agents_that_will_be_called(w, arguments, wanted):
    w.setup(plan(boxes(1) + "  - Agent: `gemini`\n", "- Agent: `codex`"))
    out = w.clew("schedule", "--as", "github", *arguments).exits(0).out
    assert re.findall(r"npm install .*/(claude|codex|gemini)", out) == wanted


def test_a_loop_runs_from_its_line(w):
    w.setup("unused", 'touch grown; echo "Result: done"', {"PROMPT.md": "Grow.\n"})
    line = w.clew("schedule", "loop", "PROMPT.md", "--until", "test -e grown", "--agent-cmd", f"SIDE={w.side} agent")
    subprocess.run(["env", "-i", "/bin/sh", "-c", as_cron_reads(line.exits(0).out)], cwd="/", check=True)
    assert "grown" in w.sh("git ls-files") and w.read(".git/clew/loop-prompt.log")


def test_the_audit_is_weekly(inside):
    job = schedule.job_for(["audit"], "6:30", None, {})
    assert schedule.cron(job).startswith("30 6 * * 1 ") and "Persistent=true" in schedule.systemd(job)
    assert "git commit" in yaml.safe_load(schedule.github(job))["jobs"]["clew"]["steps"][4]["run"]


@pytest.mark.parametrize("form", ["cron", "systemd"])
def test_what_a_provider_or_a_network_needs_is_carried_or_named(w, form):
    w.setup(plan(boxes(1)))
    w.as_claude("")
    carried = {
        "CLAUDE_CODE_USE_BEDROCK": "1",
        "AWS_PROFILE": "work",
        "no_proxy": "localhost",
        "SSL_CERT_FILE": "/ca.pem",
    }
    named = {
        "AWS_SECRET_ACCESS_KEY": "hunter1",
        "HTTPS_PROXY": "http://me:hunter2@proxy:8080",
        "http_proxy": "me:hunter3@proxy:8080",
        "ALL_PROXY": "http://me:a/b hunter4@proxy:8080",
        "GIT_SSH_COMMAND": "sshpass -p hunter5 ssh",
        "SSH_AUTH_SOCK": "/tmp/ssh-XXhunter/agent.41",
    }
    w.env |= carried | named
    ran = w.clew("schedule", "--as", form).exits(0)
    assert all(f"{name}={value}" in ran.out for name, value in carried.items()) and "hunter" not in ran.text
    assert f"{', '.join(sorted(named))} are not passed on" in ran.err


def test_variables_that_do_not_fit_in_a_cron_line_are_named(w):
    w.setup(plan(boxes(1)))
    w.env["NO_PROXY"] = "internal.example," * 60
    ran = w.clew("schedule", "--agent-cmd", "mine").exits(0)
    assert "NO_PROXY" not in ran.out and "NO_PROXY is not passed on" in ran.err


def test_the_workflow_names_the_provider_that_it_lacks(w):
    w.setup(plan(boxes(1)))
    w.env["CLAUDE_CODE_USE_BEDROCK"] = "1"
    assert "none of them: CLAUDE_CODE_USE_BEDROCK." in w.clew("schedule", "--as=github", "--agent=claude").exits(0).err


@pytest.mark.parametrize(
    ("agent", "is_refused"), [("--agent=codex", True), ("--agent-cmd=a", True), ("--agent=claude", False)]
)
def test_a_budget_that_the_run_would_refuse_is_named_today(w, agent, is_refused):
    w.setup(plan(boxes(1)))
    assert ("cannot be enforced" in w.clew("schedule", agent, "--max-cost=5").exits(0).err) == is_refused


def test_on_macos_the_keychain_is_named(inside, monkeypatch):
    inside.setup(plan(boxes(1)))
    job = schedule.job_for(["audit"], "02:00", None, {})
    monkeypatch.setattr("sys.platform", "darwin")
    assert "keychain" in " ".join(schedule.advice(job, "cron"))


@pytest.mark.parametrize(
    ("flags", "wanted"),
    [
        (["--agent", "claude"], []),
        (["--agent", "claude", "--pr"], ["pull-requests: write", "gh auth setup-git"]),
        (["--agent", "claude", "--sandbox"], ["bubblewrap", "apparmor_restrict"]),
        (["--agent", "codex"], ["bubblewrap", "apparmor_restrict"]),
        (["--agent", "copilot"], ["clew[acp]"]),
        (["--agent", "mine"], ["clew[acp]", "the agent mine"]),
    ],
)
def test_the_workflow_has_what_the_flags_need_and_no_more(w, flags, wanted):
    w.setup(plan(boxes(1)), files={".clew/config.toml": 'agents.mine.acp = "mine --acp"'})
    out = w.clew("schedule", "--as", "github", *flags).exits(0).out
    marks = (
        "pull-requests: write",
        "gh auth setup-git",
        "bubblewrap",
        "apparmor_restrict",
        "clew[acp]",
        "the agent mine",
    )
    assert [mark for mark in marks if mark in out] == wanted
    assert ("GH_TOKEN" in yaml.safe_load(out)["jobs"]["clew"]["steps"][4].get("env", {})) == ("--pr" in flags)
