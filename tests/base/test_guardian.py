from pathlib import Path

import pytest

from clew.base.process import Excerpt, Guardian, Lines, shell

from support.world import WAIT_FOR_GO, alive, boxes, plan, until


@pytest.fixture
def run(tmp_path):
    with Guardian() as guardian:

        def run(command, timeout=60, **more):
            output = Excerpt(1_000, 1_000)
            return guardian.run(
                shell(command), cwd=tmp_path, timeout=timeout, stdout=output.write, **more
            ), output.text()

        yield run


@pytest.mark.parametrize("start", ["sleep 300 &", "setsid sleep 300 &", "env -i setsid nohup sleep 300 &"])
def test_nothing_outlives_its_command(run, start):
    ended, output = run(f"({start} echo $!); exit 3")
    assert ended.code == 3 and not alive(int(output.split()[-1]))


@pytest.mark.slow
def test_term_comes_first_and_kill_follows(run):
    ended, output = run("trap 'echo asked' TERM; while :; do sleep .1; done", timeout=3)
    assert ended.timed_out and ended.code == -9 and "asked" in output


def test_a_timeout_does_not_depend_on_output(run):
    assert run("yes", timeout=0.5)[0].timed_out


def test_input_that_is_never_read_blocks_nothing(run):
    assert run("echo done", stdin=b"x" * 5_000_000)[1] == "done\n"
    assert run("wc -c", stdin=b"x" * 5_000_000)[1].strip() == "5000000"


def test_a_script_stops_at_its_first_failure(run):
    assert run("false\necho reached")[0].code == 1


def test_a_command_inherits_only_its_three_streams(run):
    if Path("/proc/self/fd").exists():
        assert run("ls /proc/$$/fd; :")[1].split() == ["0", "1", "2"]


def test_an_excerpt_is_cut_between_words():
    excerpt = Excerpt(10, 10)
    for chunk in (b"one two three ", b"four " * 100, b"nineteen twenty"):
        excerpt.write(chunk)
    assert excerpt.text() == "one two\n[516 bytes left out]\ntwenty"


def test_an_endless_line_is_dropped():
    seen = []
    lines = Lines(seen.append, limit=10)
    for chunk in (b"a\nbbbbbbb", b"bbbbbbb", b"b\nc", b"d"):
        lines.write(chunk)
    lines.flush()
    assert seen == [b"a", b"cd"]


AS_ON_MACOS = """
import ctypes, psutil, unittest.mock
ctypes.CDLL = lambda name: unittest.mock.Mock(prctl=lambda *_: -1)
def environ(process):
    if process.pid % 2:
        raise SystemError
    return {}
psutil.Process.environ = environ
"""


@pytest.mark.parametrize("start", ["(sleep 300 & echo $!)", "(setsid sleep 300 & echo $!; sleep 3)"])
@pytest.mark.slow
def test_nothing_outlives_it_with_no_subreaper_and_no_sight_of_variables(tmp_path, monkeypatch, start):
    (tmp_path / "sitecustomize.py").write_text(AS_ON_MACOS)
    monkeypatch.setenv("PYTHONPATH", str(tmp_path))
    output = Excerpt(1_000, 1_000)
    with Guardian() as guardian:
        ended = guardian.run(shell(f"{start}; exit 3"), cwd=tmp_path, timeout=60, stdout=output.write)
    assert ended.code == 3 and not alive(int(output.text()))


@pytest.mark.parametrize("inhibitor", ["caffeinate", "systemd-inhibit"])
def test_the_machine_is_kept_awake_until_the_run_is_killed(w, inhibitor):
    w.program(w.side / "bin" / inhibitor, 'echo $$ >> "$SIDE/pids"; exec "${@: -1}"')
    w.setup(plan(boxes(1)), WAIT_FOR_GO)
    runner = w.start()
    assert until(w.calls) and until(w.pids) and alive(w.pids()[0])
    runner.kill()
    assert until(lambda: not alive(w.pids()[0]))
