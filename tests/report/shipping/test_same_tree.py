"""Whatever has happened on a job's branch, the shipped one ends in the same files."""

import tempfile
from pathlib import Path

import pytest
from hypothesis import HealthCheck, example, given, settings
from hypothesis import strategies as st

from support.world import World, boxes, plan

# Every action also edits a line of one shared file, and may remove, rename or change the mode of another.
AGENT = r"""
[ $CLEW_ROLE = work ] || exit 0
n=${T#out/t}; sed -i "$((n * 8))s/.*/agent $CLEW_ITERATION/" shared
case $n in 1) chmod +x tool;; 2) rm -f old; mkdir -p old; echo in > old/file;; 3) ln -sf tool link;; esac
if [ -e "$SIDE/fail" ]; then rm "$SIDE/fail"; echo junk > junk; else rm -f junk; work; fi
echo "Result: done"; echo "Decision: Choice $CLEW_ITERATION stands"
"""
STEPS = {
    "action": "clew run --once $AGENT",
    "retry": 'touch "$SIDE/fail"; clew run --max-iterations 2 $AGENT',
    "undo the last": "clew undo $(git log --grep='^Clew-Result: done' -1 --format='%(trailers:key=Clew-Iteration,valueonly)')",
    "undo the first": "clew undo $(git log --grep='^Clew-Result: done' --format='%(trailers:key=Clew-Iteration,valueonly)' | grep . | tail -1)",
    "own file": "echo $N > own-$N; person",
    "shared file": 'sed -i "$((N + 50))s/.*/person $N/" shared; person',
    "an agent's line": 'sed -i "8s/$/ and person $N/" shared; person',
    "take that back": 'sed -i "8s/ and person.*//" shared; echo $N > own-$N; person',
    "plan and code": "echo $N > own-$N; sed -i '2a More words.' PRD.md; person",
    "note": "clew tell Note $N",
    "side branch": "git switch -qc side-$N; echo $N > own-$N; person; git switch -q main; git merge -q --no-ff --no-edit side-$N",
    "upstream": "git switch -qc up-$N base; echo $N > own-$N; person; git switch -q main; git merge -q --no-edit up-$N",
    "ship": "clew ship --branch clean",
    "ship and share": "clew ship --branch clean && git tag shared-$N clean",
}
PERSON = 'person() { git add -A; git commit -qm "Person $N" --author "Other <o@example.com>"; }'


@pytest.mark.slow
@settings(max_examples=25, deadline=None, derandomize=True, database=None, suppress_health_check=list(HealthCheck))
@given(
    steps=st.lists(st.sampled_from([*STEPS, "action", "retry"]), min_size=3, max_size=9),
    by=st.sampled_from(["action", "phase", "plan"]),
    has_memory=st.booleans(),
)
@example(["action", "an agent's line", "take that back", "undo the first", "retry"], "action", False)
@example(["action", "ship and share", "undo the last", "side branch", "upstream", "action"], "plan", True)
@example(["retry", "shared file", "undo the first", "action", "undo the last"], "action", True)
def test_the_shipped_tree_is_the_runs(programs, steps, by, has_memory):
    with tempfile.TemporaryDirectory() as folder:
        w = World(Path(folder), programs)
        files = {"shared": "".join(f"line {n}\n" for n in range(70)), "tool": "x\n", "old": "x\n"}
        w.setup("", AGENT, files | ({"MEMORY.md": "# Memory\n"} if has_memory else {}))
        w.sh("git rm -q PRD.md; git commit -qm 'No plan yet'; git tag base")
        w.write("PRD.md", plan(f"{boxes(2)}\n### Phase 2: More\n{boxes(3, 3)}", "- Inspect: no"))
        w.env["AGENT"] = f"--agent-cmd {w.side}/bin/agent"
        for number, step in enumerate(["action", *steps, "action"]):
            w.sh(f"N={number}; {PERSON}; {STEPS[step]}")

        w.clew("ship", "--branch", "clean", "--by", by).exits(0)

        assert w.sh("git diff --raw main clean -- . ':!PRD.md' ':!MEMORY.md' ':!memory'") == ""
        assert not w.sh("git log --format=%h clean --not base -- PRD.md junk") and "Clew-" not in w.sh("git log clean")
        assert w.sh("git log --author=Other --format=%s clean | sort") == w.sh(
            "git log --author=Other --format=%s main | sort"
        )
        assert all(w.passes(f"git merge-base --is-ancestor {tag} clean") for tag in w.sh("git tag").split())
        decisions = "git grep -ho 'Choice [0-9]* stands' {} -- MEMORY.md"
        assert w.sh(decisions.format("clean")) == w.sh(decisions.format("main"))
