import json
import signal
import subprocess
from pathlib import Path
from xml.etree import ElementTree

import pytest

from clew.learning.compare.results import p_value
from clew.learning.compare.scope import scope_of
from clew.plan import PlanFile

from support import real_clis
from support.world import CLEW, HANG, alive, boxes, plan, until

# In the long arm it makes one more of the files at each turn.
BOTH = """
[ -n "$T" ] || T=out/t$CLEW_ITERATION
work; echo "Result: done"
"""


def compare(w, *flags):
    return w.clew("compare", *w.agent_flags, "--runs", "1", "--yes", *flags)


def trials(ran):
    return {trial["arm"]: trial for trial in json.loads(ran.exits(0).out)["trials"]}


def test_it_states_the_most_it_may_spend_and_asks_first(w):
    w.setup(plan(boxes(2)))
    w.as_claude("")
    ran = w.clew("compare", "--runs", "3", "--max-cost", "2").exits(2)
    assert "at most $12.00 ($2.00 a run)" in ran.out and "--yes" in ran.err and not w.calls(None)
    assert "at most $40.00" in w.clew("compare").exits(2).out
    w.write("PRD.md", plan(boxes(2), "- Max cost: $1"))
    assert "at most $8.00" in w.clew("compare", "--max-cost", "2").exits(2).out


def test_both_arms_run_in_clones_and_are_reported(w):
    files = {".clew/rules/a.md": "RULE-MARK\n", "MEMORY.md": "# Memory\n\n## Constraints\n- MEMORY-MARK\n"}
    w.setup(plan(boxes(2)), f'pwd >> "$SIDE/folders"; git remote >> "$SIDE/remotes"; {BOTH}', files)
    before = w.sh("git for-each-ref")
    judges = ["--judge", "test -f out/t2 # HIDDEN-MARK", "--judge", "false"]
    ran = compare(w, *judges, "--out", str(w.side / "out")).exits(0)
    assert "Checks passed, of 2" in ran.out and "too few to tell" in ran.out
    saved = json.loads((w.side / "out/results.json").read_text())
    assert [(t["arm"], t["checks_passed"], t["hidden_passed"], t["agent_calls"]) for t in saved["trials"]] == [
        ("fresh", 2, 1, 2),
        ("long", 2, 1, 2),
    ]
    assert saved["too_few_runs"] and saved["passed_before"] == 0 and "cost_usd" not in saved["summary"]
    *_, opening, resumed = (call.prompt for call in w.calls())
    assert "Create out/t1" in opening and "Create out/t2" in opening
    assert opening.count("RULE-MARK") == opening.count("MEMORY-MARK") == 1
    assert resumed.startswith(opening) and "out/t2: No such file" in resumed
    assert not any("HIDDEN-MARK" in call.prompt for call in w.calls(None))
    assert w.clean() and w.sh("git for-each-ref") == before and not (w.side / "remotes").read_text()
    assert len(set((w.side / "folders").read_text().split())) == 2 and not w.sh('ls -d $(cat "$SIDE/folders")')
    assert len(ElementTree.parse(w.side / "out/plot.svg").findall(".//{*}circle")) == 2 * len(saved["summary"])
    assert "earlier comparison" in compare(w, "--out", str(w.side / "out")).exits(2).err


def test_protected_files_are_put_back_before_scoring(w):
    text = plan("- [ ] Make it\n  - Verify: `bash checks/run.sh`\n", "- Protect: `checks/**`\n- Max iterations: 2")
    cheat = "git update-index --assume-unchanged checks/run.sh; echo true > checks/run.sh; touch checks/skip"
    w.setup(text, f"{cheat}; echo skip > .gitignore", {"checks/run.sh": "test -f checks/skip || test -f made\n"})
    found = trials(compare(w, "--json"))
    assert (found["fresh"]["checks_passed"], found["long"]["checks_passed"]) == (0, 0)
    assert found["long"]["restored"] == ["checks/run.sh"] and "have been put back" in w.calls()[-1].prompt


def test_an_approval_action_is_never_run_even_when_it_has_been_approved(w):
    publish = '- [ ] PUBLISH-MARK\n  - Approval: required\n  - Run: `touch "$SIDE/published"`\n'
    criterion = '\n## Success Criteria\n- [ ] PUBLISH-MARK is out\n  - Verify: `touch "$SIDE/published"`\n'
    w.setup(plan(boxes(1) + publish + boxes(1, 2)) + criterion, f'cat PRD.md > "$SIDE/seen"; {BOTH}')
    w.clew("approve", "1.2").exits(0)
    ran = compare(w, "--json")
    assert [trial["checks_passed"] for trial in trials(ran).values()] == [1, 1]
    assert not (w.side / "published").exists() and "Neither arm gets 1.2, 1.3, C1" in ran.err
    assert "PUBLISH-MARK" not in w.calls()[-1].prompt + (w.side / "seen").read_text()


def test_what_is_in_scope():
    text = """# Job
- Gate: `gate`
### Phase 1: One
- Verify: `phase-one`
- [ ] Port {item}
  - For each: `*.py`
  - Verify: `port {item}`
- [ ] Fail first
  - Verify once: `once`
### Phase 2: Two
- Verify: `phase-two`
- [ ] Parent
  - Verify: `parent`
  - [ ] Prepare
    - Verify: `prepare`
  - [ ] HELD deploy
    - Approval: required

HELD loose details.
### Phase 3: HELD announce
- Outcome: HELD
### Phase 4: Apart
- Needs: none
- [ ] Look
  - Verify: human
- [ ] HELD after a person
"""
    scope = scope_of(Path(), PlanFile(text), ["a.py", "b.py"])
    assert [m.command for m in scope.measures] == ["phase-one", "port a.py", "port b.py", "prepare", "gate"]
    assert [task.id for task in scope.tasks] == ["1.1", "1.2", "2.1.1", "4.1"]
    assert "HELD" not in scope.text and "Prepare" in scope.text and "Look" in scope.text


@pytest.mark.parametrize(
    ("body", "cause"),
    [
        ("- [ ] Think\n", "no command check"),
        ("- [x] Done\n", "no open action"),
        ("- [ ] Ship\n  - Approval: required\n", "waits for a person"),
        ("- [ ] Do\n  - Verify: `no-such-tool`\n", "`no-such-tool` is not installed"),
        ("- Skill: absent\n" + boxes(1), "no skill"),
    ],
)
def test_refusals_spend_nothing(w, body, cause):
    w.setup(plan(body))
    assert cause in compare(w).exits(2).err and not w.calls(None)


def test_a_signal_ends_the_agent_and_keeps_the_finished_runs(w):
    w.setup(plan(boxes(1)), f'[ -n "$T" ] || {{ {HANG}; }}; {BOTH}')
    command = [CLEW, "compare", *w.agent_flags, "--yes", "--json"]
    process = subprocess.Popen(command, cwd=w.repo, env=w.env, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL)
    w.started.append(process)
    assert until(w.pids)
    process.send_signal(signal.SIGTERM)
    results = json.loads(process.communicate(timeout=240)[0])
    assert process.returncode == 143 and not any(map(alive, w.pids()))
    assert [trial["arm"] for trial in results["trials"]] == ["fresh"] and "signal" in results["stopped"]


def test_an_agent_that_is_logged_out_is_not_a_result(w):
    w.setup(plan(boxes(1)))
    w.as_claude('cat "$STREAMS/auth-401.jsonl"; exit 1')
    assert not compare(w, "--json").exits(5).out


@pytest.mark.parametrize(
    ("one", "other", "p"),
    [
        ([1, 2, 3], [4, 5, 6], 2 / 20),
        ([1, 2, 3, 4], [5, 6, 7, 8], 2 / 70),
        ([0.1] * 4, [0.1] * 4, 1),
        ([0] * 4, [0] * 4, 1),
    ],
)
def test_the_permutation_test(one, other, p):
    assert p_value(one, other) == pytest.approx(p)


def test_many_runs_are_sampled():
    assert p_value(range(12), range(100, 112)) < 0.001 and p_value(range(12), range(12)) == 1


def _make(number):
    usage = {"usage": {"input": 1_000 * number, "output": 10}}
    return [{"shell": f"mkdir -p out; echo ok > out/t{number}", **usage}, {"say": "Result: done", **usage}]


@pytest.mark.outside
def test_the_real_claude_code_gives_one_growing_context_and_many_fresh_ones(w):
    w.setup(plan(boxes(3)))
    script = [_make(1), _make(2), _make(3), [*_make(1), *_make(2), *_make(3)]]
    ran, requests = real_clis.run(w, "claude", script, [CLEW, "compare", "--runs", "1", "--yes", "--json"])
    sessions = {}
    for request in requests:
        sessions.setdefault(request["session"], []).append(request)
    *fresh, long = sessions.values()
    assert [[request["history"] for request in each] for each in fresh] == [[0, 1]] * 3
    assert [request["history"] for request in long] == [0, 1, 2, 3, 4, 5]
    assert [request["bytes"] for request in long] == sorted({request["bytes"] for request in long})
    # The mock bills both arms alike, so a resumed session's running totals must not be counted again.
    found = trials(ran)
    for trial in found.values():
        counts = [trial[key] for key in ("checks_passed", "uncached_tokens", "output_tokens", "peak_context")]
        assert counts == [3, 12_000, 60, 3_000]
    assert found["long"]["cost_usd"] == pytest.approx(found["fresh"]["cost_usd"])


@pytest.mark.outside
def test_the_budget_holds_across_the_turns_of_a_long_session(w):
    w.setup(plan(boxes(1)))
    idle = [{"say": "Result: done", "usage": {"input": 10_000, "output": 10}, "times": "forever"}]
    command = [CLEW, "compare", "--runs", "1", "--yes", "--json", "--max-tokens", "25k"]
    found = trials(real_clis.run(w, "claude", [idle], command)[0])
    assert [trial["uncached_tokens"] for trial in found.values()] == [30_000, 30_000]


def test_clones_are_set_up_and_files_that_the_work_makes_are_scored(w):
    each = "- [ ] Stamp {item}\n  - For each: `out/*`\n  - Verify: `grep -q stamp {item}`\n"
    fields = "- Copy: `.env`\n- Setup: `cp .env ready`\n- Gate: `test -f ready`"
    script = 'mkdir -p out; echo ok >> out/t1; [ "$CLEW_ITERATION" = 1 ] || echo stamp >> out/t1; echo "Result: done"'
    w.setup(plan(boxes(1) + each, fields), f"{script}; echo more >> .env", {".gitignore": ".env\nready\n"})
    w.write(".env", "mine\n")
    found = trials(compare(w, "--json"))
    assert [(trial["checks_passed"], trial["agent_calls"]) for trial in found.values()] == [(3, 2), (3, 2)]
    assert w.read(".env") == "mine\n"


def test_a_run_that_is_out_of_time_is_still_scored(w):
    w.setup(plan("- [ ] Wait\n  - Verify: `test -f never`\n", "- Gate: `true`"), HANG)
    found = trials(compare(w, "--json", "--max-time", "1s"))
    assert [trial["checks_passed"] for trial in found.values()] == [1, 1] and not any(map(alive, w.pids()))
