"""Whenever the runner dies, the plan never claims what the commit lacks, and the same command finishes the job."""

import itertools
import re
import shutil

import pytest
from hypothesis import HealthCheck, settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, invariant, rule, run_state_machine_as_test

from clew.engine import clean_start
from clew.engine.jobs.plan import worktree_run
from clew.repo import worktrees

from support.crashing import KILLED, Replays, run_until
from support.world import HANG, HONEST, alive, boxes, plan, until

pytestmark = pytest.mark.slow

ROOMY = "\n## Escape Hatches\n- Max iterations: 500\n"
# The first attempt at each action is wrong and commits a lie, so that every path of an iteration is taken.
WRONG_THEN_RIGHT = rf"""echo $T > "note-${{T#out/}}"
if [ $CLEW_ATTEMPT = 1 ]; then sed -i 's/\[ \]/[x]/' PRD.md; git commit -qam lie; echo "Result: done"; else {HONEST}; fi"""


def assert_truthful(w, revision):
    """Each tick that clew has committed has its file, and each file its tick."""
    ticked = re.findall(r"\[x\] Create (out/t\d+)", w.sh(f"git show {revision}:PRD.md"))
    made = w.sh(f"git grep -l '^ok$' {revision} -- out | cut -d: -f2").split()
    assert sorted(ticked) == sorted(made)


def assert_finished(w, actions):
    assert w.made() == actions and w.clean()
    assert len(w.sh("git log --format=%h -- out").split()) == actions
    assert "agent@" not in w.sh("git log --format=%ce") and len(w.sh("git worktree list").split("\n")) == 1
    assert w.read("local.cfg") == "mine\n"
    for commit in w.sh("git rev-list HEAD").split():
        assert_truthful(w, commit)


def last_by_clew(w):
    return w.sh("git log -1 --format=%H --committer=t@example.com")


def start(w, body, script):
    w.setup(plan(body) + ROOMY, script, {".gitignore": "local.cfg\n", "MEMORY.md": "# Memory\n"})
    w.write("local.cfg", "mine\n")
    return {"agent_cmd": w.agent_flags[1]}


@pytest.mark.parametrize("first", [1, 2, 3, 4])
def test_a_crash_at_every_write_and_git_call(inside, first):
    options, replays = start(inside, boxes(1), WRONG_THEN_RIGHT), Replays(inside)
    for point in itertools.count(first, 4):
        replays.rewind()
        if run_until(point, **options) != KILLED:
            break
        assert_truthful(inside, last_by_clew(inside))
        assert run_until(None, **options) == 0, point
        assert_finished(inside, 1)
    assert point > 80


@pytest.mark.parametrize("first", [1, 2])
def test_a_crash_at_every_point_of_a_recovery(inside, first):
    w = inside
    lie = rf"echo HALF > half; sed -i 's/\[ \]/[x]/' PRD.md; : > .gitignore; git commit -qam lie; {HANG}"
    options = start(w, boxes(1), f"first && {{ {lie}; }}; {HONEST}")
    w.crash()
    assert until(lambda: not any(map(alive, w.pids())))
    replays = Replays(w)
    for point in itertools.count(first, 2):
        replays.rewind()
        if run_until(point, max_iterations=0, **options) != KILLED:
            break
        assert run_until(None, **options) == 0, point
        assert_finished(w, 1)
        assert w.sh("git log --all --format=%h -SHALF") and not w.sh("git log --all --format=%h -- local.cfg")
    assert point > 25


@pytest.mark.parametrize("first", [40, 70])
def test_crashes_with_four_workers(inside, first):
    options, replays = start(inside, "- Parallel: yes\n" + boxes(4), HONEST) | {"jobs": 4}, Replays(inside)
    for point in itertools.count(first, 59):
        replays.rewind()
        if run_until(point, **options) != KILLED:
            break
        assert_truthful(inside, last_by_clew(inside))
        assert run_until(None, **options) == 0, point
        assert_finished(inside, 4)
    assert point > 150


def crashes_within(function, w, options):
    """Yields after a crash at each write and git call that the function makes."""
    replays = Replays(w)
    for point in itertools.count(1):
        replays.rewind()
        shutil.rmtree(w.home / ".cache", ignore_errors=True)
        if run_until(point, within=function, **options) != KILLED:
            break
        yield point
    assert point > 3


def test_a_crash_while_workers_worktrees_are_removed(inside):
    w = inside
    options = start(w, "- Parallel: yes\n" + boxes(1), HONEST) | {"jobs": 2}
    for point in crashes_within(worktrees.remove, w, options):
        assert run_until(None, **options) == 0, point
        assert_finished(w, 1)
        assert not list(w.home.glob(".cache/clew/worktrees/*/*")), point


@pytest.mark.parametrize("function", [worktree_run.enter, worktree_run.leave])
def test_a_crash_while_a_runs_worktree_is_made_or_removed(inside, function):
    w = inside
    options = start(w, boxes(1), HONEST) | {"worktree": True}
    w.write("PRD.md", w.read().replace("t1", "t2"))
    for point in crashes_within(function, w, options):
        assert run_until(None, **options) == 0, point
        assert w.sh("git diff --name-only --diff-filter=AD main clew/prd -- . :!memory") == "out/t2", point
        assert len(w.sh("git worktree list").splitlines()) == 1, point


def edit_plan_and_memory(w):
    w.write("PRD.md", w.read().replace("t1", "t2"))
    w.write("memory/build.md", "Use make.\n")


def assert_edits_were_followed(w):
    assert w.sh("git ls-files out") == "out/t2" and w.sh("git show HEAD:memory/build.md") == "Use make."
    assert len(w.sh("git log --format=%h --grep=^Update").split()) == 1
    assert w.clean() and not w.sh("git for-each-ref refs/clew/kept")


def test_a_crash_while_a_persons_edits_are_committed(inside):
    options = start(inside, boxes(1), HONEST)
    edit_plan_and_memory(inside)
    for point in crashes_within(clean_start.require_clean, inside, options):
        assert run_until(None, **options) == 0, point
        assert_edits_were_followed(inside)


def test_a_persons_edits_outlast_a_commit_that_fails(w):
    start(w, boxes(1), HONEST)
    edit_plan_and_memory(w)
    w.sh("git config commit.gpgsign true; git config gpg.program false")
    assert "gpg" in str(w.run())
    w.sh("git config commit.gpgsign false; echo scratch > .git/info/exclude")
    w.run().exits(0)
    assert_edits_were_followed(w)
    assert w.read(".git/info/exclude") == "scratch\n"


def test_locks_that_a_killed_git_left_behind(w):
    w.setup(plan(boxes(1)), f"first && {{ touch .git/index.lock .git/refs/heads/main.lock; {HANG}; }}; {HONEST}")
    w.crash()
    w.run().exits(0)
    assert w.made() == 1 and w.clean()


BEHAVIOURS = {
    "honest": HONEST,
    "claims": 'echo "Result: done"',
    "ticks": r"sed -i 's/\[ \]/[x]/' PRD.md; git commit -qam all; echo 'Result: done'",
    "half": 'mkdir -p out; echo half > "$T"; echo "Result: done"',
    "dies": "work; kill -9 $$",
    "resets": f"git commit -q --amend -m rewritten; git checkout -qb side$$; {HONEST}",
    "drops the plan": f"rm PRD.md; {HONEST}",
}


def test_any_mix_of_honest_lying_and_crashing_agents(inside):
    w = inside
    options, replays = start(w, boxes(3), HONEST), Replays(w)

    class Night(RuleBasedStateMachine):
        def __init__(self):
            super().__init__()
            replays.rewind()

        @rule(agent=st.sampled_from(sorted(BEHAVIOURS)), crash=st.none() | st.integers(1, 90), retry=st.booleans())
        def iterate(self, agent, crash, retry):
            w.agent(f"[ $CLEW_ROLE = work ] || exit 0; {BEHAVIOURS[agent]}")
            assert run_until(crash, once=True, retry=retry, **options) in (0, 3, 4, KILLED)

        @invariant()
        def the_plan_claims_nothing_that_the_commit_lacks(self):
            assert_truthful(w, w.sh("git log -1 --format=%H --committer=t@example.com main") or "main")

        def teardown(self):
            w.agent(HONEST)
            assert run_until(None, retry=True, **options) == 0
            assert_finished(w, 3)

    seeded = settings(derandomize=True, database=None, deadline=None, suppress_health_check=list(HealthCheck))
    run_state_machine_as_test(Night, settings=settings(seeded, max_examples=10, stateful_step_count=7))


# The runner dies once its Nth git has started. That git then goes on alone, or dies too and leaves its locks.
# To die inside a git that only reads is to die just before it, and the first test here does that.
GIT = r"""
reads='^(-c [^ ]+ )*(cat-file|check-ignore|config --list|diff-index|diff-tree|log|ls-files|ls-tree|rev-list|rev-parse|var)'
if [ -e "$SIDE/countdown" ] && ! [[ $* =~ $reads ]]; then
  left=$(($(< "$SIDE/countdown") - 1)); echo $left > "$SIDE/countdown"
  if [ $left = 0 ]; then rm "$SIDE/countdown"; kill -9 $PPID; %s; fi
fi
"""
LEAVE_LOCKS = '[ -z "${GIT_INDEX_FILE:-}" ] || echo torn > "$GIT_INDEX_FILE.lock"; exit'


@pytest.mark.parametrize("fate", ["sleep .1", LEAVE_LOCKS], ids=["git goes on", "git dies"])
def test_a_crash_inside_every_git_call_that_may_write(inside, fate):
    w = inside
    options, replays = start(w, boxes(1), WRONG_THEN_RIGHT), Replays(w)
    w.before_git(GIT % fate)
    for point in itertools.count(1):
        replays.rewind()
        (w.side / "countdown").write_text(str(point))
        if run_until(None, **options) != KILLED:
            break
        assert run_until(None, **options) == 0, point
        assert_finished(w, 1)
    assert point > 30
