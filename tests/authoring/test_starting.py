"""`demo`, `init`, `doctor`, the tutorial, and installing."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

from support import tools
from support.world import STREAMS, boxes, plan, require

ROOT = Path(__file__).parents[2]


@pytest.mark.quick
def test_the_demo_refuses_one_attempt_and_finishes(w):
    out = w.clew("demo", "here").exits(0).out
    assert "plain script" in out and out.count("  failed") == 1 and "7 of 7 done" in out
    assert "verified by 1 new test" in out
    assert "not empty" in w.clew("demo", "here").exits(2).err


@pytest.mark.parametrize("flags", [[], ["--full"]])
def test_init_writes_a_plan_whose_only_faults_are_its_blanks(w, flags):
    w.write("Cargo.toml", "")
    w.agent("true", "codex")
    assert "Codex" in w.clew("init", *flags).exits(0).out and "- Gate: `cargo test`" in w.read()
    warnings = w.clew("lint").exits(0).out.splitlines()[:-1]
    assert warnings and all("template text" in line or "does not say how" in line for line in warnings)
    assert "already exists" in w.clew("init").exits(2).err


@pytest.mark.quick
def test_a_plan_that_is_still_a_template_starts_no_agent(w):
    w.agent("true")
    w.clew("init").exits(0)
    assert "template" in w.run().exits(2).err and not w.calls(None)


def test_doctor(w):
    w.setup(plan(boxes(1)))
    assert "No agent is installed" in w.clew("doctor").exits(2).out
    w.as_claude("""echo '{"loggedIn": false}'""")
    assert "not logged in" in w.clew("doctor").exits(2).out
    w.as_claude("""echo '{"loggedIn": true}'""")
    out = w.clew("doctor").exits(0).out
    assert "2.1.358" in out and "Access: workspace" in out


def test_the_tutorial(w):
    commands = "".join(re.findall(r"^```sh\n(.*?)^```$", (ROOT / "docs/tutorial.md").read_text(), re.S | re.M))
    w.as_claude(f"""[ "$1" = auth ] && {{ echo '{{"loggedIn": true}}'; exit; }}
      case $CLEW_ACTION in Greet*) echo 'def greet(name="world"): return "Hello, " + name' > greet.py;; *) echo "greet()" > README.md;; esac
      sed 's/All done./Result: done/' {STREAMS}/claude/success.jsonl""")
    done = subprocess.run(["bash", "-ec", commands], cwd=w.home, env=w.env, input="", capture_output=True, text=True)
    assert done.returncode == 0 and "exit 3" in done.stdout, done.stdout + done.stderr
    w.repo = w.home / "greeter"
    assert w.evidence() == ["verified", "claimed", "verified"] and w.sh("git tag") == "v1"
    assert "Show the output" in w.calls()[-1].prompt


@pytest.mark.outside
@pytest.mark.parametrize("source", ["wheel", "git"])
def test_an_installed_copy_runs_the_demo(w, source):
    require(os.environ.get("CLEW_TEST_ALL"), "it downloads packages, so it runs only with CLEW_TEST_ALL set")
    venv, package = w.side / "venv", f"git+file://{ROOT}"
    subprocess.run([sys.executable, "-m", "venv", venv], check=True)
    if source == "wheel":
        subprocess.run([venv / "bin/pip", "wheel", "-q", "--no-deps", "-w", w.side, ROOT], check=True)
        package = next(w.side.glob("clew-*.whl"))
    subprocess.run([venv / "bin/pip", "install", "-q", package], check=True)
    assert w.sh(f"{venv}/bin/clew demo here").endswith("TASK_COMPLETE") and list(venv.glob("lib/*/*/clew/py.typed"))
    assert (
        w.sh(f"cd here; {venv}/bin/clew report --html report.html; head -c 15 report.html")
        .lower()
        .endswith("<!doctype html>")
    )
    for command in ("board", "mcp", "worker --temporal localhost:1 --remote x"):
        assert "extra" in w.sh(f"cd here; {venv}/bin/clew {command} 2>&1")


@pytest.mark.outside
@pytest.mark.parametrize("python", ["oldest-python", "newest-python"])
def test_the_demo_runs_on_conda_forges_pythons(w, python):
    venv = w.side / "venv"
    subprocess.run([tools.installed(f"{python}/bin/python"), "-m", "venv", venv], check=True)
    subprocess.run([venv / "bin/pip", "install", "-q", ROOT], check=True)
    said = w.sh(f"PYTHONWARNINGS=error::DeprecationWarning:clew {venv}/bin/clew demo here 2>&1")
    assert said.endswith("TASK_COMPLETE") and "Warning" not in said
