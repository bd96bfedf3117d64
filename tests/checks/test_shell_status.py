import subprocess

import pytest

from clew.checks.shell_status import with_true_status

from support.world import HONEST, boxes, plan

# `T` stands for the test, which prints a line and then passes or fails.
SHOWN = [
    "T | tail -5",
    "T 2>&1 | tee log",
    "T |& tee log | /usr/bin/tail -n 1",
    "T | head -1",
    "seq 200000 | { cat; T; } | head -1",
    "T | tail # the end | is shown",
    "T | tail;",
    "T | tail && true",
    "true && T | tail",
    "false || T | tail",
    "(cd . && T | tail)",
    "(true; T) 2>&1 | tee log",
    "for n in 1; do T; done | cat",
    "if T | tail; then :; else exit 3; fi",
    "T |\n  tail\ntrue",
    "T \\\n  | tail -1",
    "cat <<EOF\na | tail\nEOF\nT | tail",
    'T "a | b; c" $(echo "x)" | tail) | sed "s/|/;/"',
    "T 2>&1 | grep -v line | tail",
    "T | LC_ALL=C sort",
    "{ T; echo done; } 2>&1 | tee log",
    "sleep 60 & p=$!; T; kill $p; wait $p; echo done",
    "cd . || exit 9; T; echo done",
    "[[ a =~ ^(tail|a|head)$ ]] && T | tail",
    "T; echo done",
    'T; echo "exit $?"; rm -f log',
    "T > log; tail log",
    "T | tail; echo done",
    "(T; echo done) && true",
    "(T); echo done",
]


def run(script, status=0, cwd=None):
    whole = f"T() {{ echo line; return {status}; }}; {with_true_status(script)}"
    return subprocess.run(["bash", "-ec" if "\n" in script else "-c", whole], cwd=cwd, capture_output=True, text=True)


@pytest.mark.parametrize("status", [0, 3])
@pytest.mark.parametrize("script", SHOWN)
def test_the_tests_status_is_the_commands(tmp_path, script, status):
    ran = run(script, status, tmp_path)
    assert (ran.returncode, ran.stderr) == (status, "")


@pytest.mark.parametrize(
    "script",
    [
        "seq 1000000 | grep -q 7",
        "false | wc -l | grep -qx 0",
        "false | tail | grep -qv x || true",
        "false | wc -l | grep -x 0 | tail",
        "yes | head -1",
        "false; true",
        "false || echo optional",
        "false | true || false | tail",
        'test "$(false | tail)" = ""',
        "echo 'a | tail; echo b' | grep -q 'tail; echo b$'",
        "case tail in head|tail) true;; esac",
        "find . -maxdepth 0 -exec true {} \\; | cat",
        "false | tail &",
        "false && exit 1; echo clean",
        "for f in a b; do false && exit 1; done; echo ok",
        "grep x /dev/null | tee /dev/null && test ! -s /dev/null",
        "grep x /dev/null | sort > /dev/null\ntrue",
        "false | tee /dev/null && test -e /dev/null",
    ],
)
def test_what_passed_for_a_good_reason_still_does(script):
    assert run(script).returncode == 0


def test_a_command_too_odd_to_read_is_left_as_it_is():
    for script in ("true | tail; " + "$(" * 1_500, "true; : " + "case " * 200_000):
        assert with_true_status(script) == script


def test_an_afterthought_still_sees_the_status_and_may_fail_itself():
    assert run('T; echo "exit $?"', 3).stdout == "line\nexit 3\n"
    assert run("T; cat absent").returncode == 1


def test_a_piped_gate_refuses_broken_work(w):
    w.setup(plan(boxes(1), "- Gate: `test ! -e broken 2>&1 | tail -5`"), f"touch broken; {HONEST}")
    assert "fails (exit 1)" in w.run("--once").exits(4).out


@pytest.mark.parametrize(
    "command", ["make test || echo failed", "make test && echo ok || echo bad", "sh -c 'make | tail'"]
)
def test_lint_names_what_cannot_be_put_right(w, command):
    w.setup(plan(boxes(1), f"- Gate: `{command}`"))
    assert "PRD.md:3: warning" in w.clew("lint").out
