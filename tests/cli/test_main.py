"""What every command has in common."""

import json
import os
import pty
import re
import runpy
import shutil
import subprocess
from pathlib import Path

import pytest

from clew.cli.dispatch import cli

from support.world import CLEW, HONEST, boxes, plan, require

ROOT = Path(__file__).parents[2]


def test_the_help_lists_every_command_module():
    modules = {path.stem.rstrip("_") for path in (ROOT / "src/clew/cli/commands").glob("[a-z]*.py")}
    assert set(cli.list_commands(None)) == modules


def test_the_command_reference_is_up_to_date():
    script = runpy.run_path(str(ROOT / "scripts/reference.py"))
    assert script["PAGE"].read_text() == script["page"](), "run scripts/reference.py"


def test_links_in_the_manual_lead_somewhere():
    for page in (ROOT / "README.md", ROOT / "CONTRIBUTING.md", *(ROOT / "docs").glob("*.md")):
        for path, anchor in re.findall(r"\]\(([\w./-]*)(?:#([\w-]+))?\)", page.read_text()):
            target = page.parent / path if path else page
            assert target.exists(), f"{page.name}: {path}"
            headings = re.findall(r"^#+ (.*)", target.read_text(), re.M) if anchor else []
            assert not anchor or anchor in [re.sub(r"[^\w -]", "", h.lower()).replace(" ", "-") for h in headings]


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("stauts", "Did you mean `status`?"),
        ("run --max-cost lots", "0.25"),
        ("run --timeout soon", "90s"),
        ("run --temporal localhost:1", "--remote"),
        ("run absent/plan.md", "no plan"),
        ("status .", "directory"),
        ("approve 9.9", "nothing with the id"),
        ("log 4", "no iteration 4"),
        ("loop absent.md", "absent.md"),
    ],
)
def test_bad_input_is_named(w, arguments, cause):
    w.setup(plan(boxes(1)))
    assert cause in w.clew(*arguments.split()).exits(2).err


def test_json_events_are_all_that_is_printed(w):
    w.setup(plan(boxes(1)))
    events = [json.loads(line) for line in w.run("--json").exits(0).out.splitlines()]
    assert (events[0]["event"], events[-1]["event"], events[-1]["signal"]) == ("started", "finished", "TASK_COMPLETE")
    assert [event["evidence"] for event in events if event["event"] == "result"] == ["verified"]


def test_a_reader_that_goes_away_does_not_end_the_run(w):
    w.setup(plan(boxes(3)))
    w.sh(f"clew run --agent-cmd 'bash {w.side}/bin/agent' | head -1")
    assert w.made() == 3


def test_checks_can_call_clew_when_it_is_not_on_path(w):
    w.setup(plan("- [ ] Create out/t1\n  - Verify: `clew check exists out/t1`\n"))
    (w.side / "bin/clew").unlink()
    w.run().exits(0)
    assert w.evidence() == ["verified"]


@pytest.mark.parametrize(
    ("url", "shown"),
    [
        ("https://hush@example.com/r.git?token=hush", "https://[masked]@example.com/r.git?[masked]"),
        ("ssh://git@example.com/r.git", "ssh://git@example.com/r.git"),
    ],
)
def test_the_command_that_resumes_shows_no_token(w, url, shown):
    w.setup(plan(boxes(2)))
    out = w.clew("run", "--once", "--agent-cmd", f"{w.agent_flags[1]} # {url}").exits(4).out
    assert next(line for line in out.splitlines() if "clew run" in line).endswith(f"# {shown}'")


def on_a_terminal(w, *arguments, typed=b""):
    ours, theirs = pty.openpty()
    env = w.env | {"TERM": "xterm-256color", "COLUMNS": "100"}
    with subprocess.Popen([CLEW, *arguments], cwd=w.repo, env=env, stdin=theirs, stdout=theirs, stderr=theirs):
        os.close(theirs)
        os.write(ours, typed)
        shown = b""
        with open(ours, "rb", buffering=0) as screen, pytest.raises(OSError):  # As a terminal ends.
            while chunk := screen.read(4096):
                shown += chunk
    return shown.decode()


@pytest.mark.parametrize("no_color", ["", "1"])
def test_the_live_view_shows_activity_and_honours_no_color(w, no_color):
    w.setup(plan(boxes(1)), f"echo 'ACTIVITY [bold]MARK'; sleep 2; {HONEST}")
    w.env |= {"NO_COLOR": no_color} if no_color else {}
    shown = on_a_terminal(w, "run", *w.agent_flags)
    assert "ACTIVITY [bold]MARK" in shown and "0/1" in shown and "TASK_COMPLETE" in shown.split()[-1]
    assert bool(re.search(r"\x1b\[[\d;]*3[1-7]m", shown)) != bool(no_color)


@pytest.mark.quick
def test_a_plain_folder_is_offered_git_init(w):
    w.setup(plan(boxes(1)), files={"mine.txt": "x"})
    shutil.rmtree(w.repo / ".git")
    assert "TASK_COMPLETE" in on_a_terminal(w, "run", *w.agent_flags, typed=b"y\n")
    assert "mine.txt" in w.sh("git ls-files")


@pytest.mark.quick
def test_completion_in_bash(w):
    complete = 'eval "$(clew completion bash)"; COMP_WORDS=(clew run --max-c); COMP_CWORD=2; _clew_completion clew'
    assert w.sh(f'{complete}; echo "${{COMPREPLY[@]}}"') == "--max-cost"


@pytest.mark.outside
def test_completion_in_fish_and_zsh(w):
    require(shutil.which("fish") and shutil.which("zsh"), "fish and zsh are not installed")
    assert w.sh("""fish -c 'clew completion fish | source; complete -C "clew stat"'""").startswith("status")
    assert w.sh("""zsh -c 'autoload -U compinit; compinit -u; eval "$(clew completion zsh)"; echo $_comps[clew]'""")


def test_the_command_that_resumes_is_shown_without_its_secrets(w):
    w.setup(plan(boxes(2)))
    out = w.clew("run", "--once", "--agent-cmd", f"URL=https://me:Xq7pw91zz@host.test {w.agent_flags[1]}").exits(4).text
    assert "To continue" in out and "Xq7pw91zz" not in out
