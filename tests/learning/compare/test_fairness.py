"""Both arms get the same, are scored the same, and spend no more than was stated."""

import json

import pytest

from support.world import HONEST, PASSES_REVIEWS, boxes, plan

ONE_FILE = f"T=out/t1; {HONEST}"


def compare(w, *flags):
    ran = w.clew("compare", *w.agent_flags, "--runs", "1", "--yes", "--json", *flags).exits(0)
    return (*json.loads(ran.out)["trials"], ran.err)


def test_protected_paths_are_put_back_whatever_they_have_become(w):
    w.sh("mkdir -p s/a s/b target; echo old | tee s/a/in s/b/in s/c s/d s/e target/in; ln -s ../target s/f")
    reshape = """rm -rf s/*; ln -s ../target s/a; echo new > s/b; mkdir s/c s/f; echo new | tee s/c/in s/f/in
        ln -s ../target/in s/d; mkfifo s/e; git init -q s/repo; echo new > s/repo/in; ln -s ../../target s/repo/link"""
    w.setup(plan(boxes(1), "- Protect: `s/**`\n- Max iterations: 1"), f"{reshape}; {ONE_FILE}")
    look = "find s target -name .git -prune -o ! -type d -printf '%p %y %l\\n' | sort; grep -r . s/[a-f] target | sort"
    _, long, _ = compare(w, "--judge", f'({look}) > "$SIDE/left"')
    assert (w.side / "left").read_text().strip() == w.sh(look)
    assert {"s/a/in", "s/c", "s/repo/in", "s/repo/link"} <= set(long["restored"])


def test_the_loops_own_records_are_not_blamed_on_its_agent(w):
    text = plan("- Sources: `source`\n- Context: extract\n" + boxes(1), "- Protect: `**`\n- May edit: `out/**`")
    note = '[ $CLEW_ROLE = extract ] && { mkdir -p "${CLEW_OUTPUT%/*}"; echo note > "$CLEW_OUTPUT"; exit; }'
    script = f'{note}; [ -n "$T" ] || echo mine >> MEMORY.md; {ONE_FILE}'
    w.setup(text, script, {"MEMORY.md": "# Memory\n", "source": "text\n"})
    fresh, long, _ = compare(w)
    assert (fresh["checks_passed"], fresh["restored"], long["restored"]) == (1, [], ["MEMORY.md"])


def test_no_agent_is_called_but_the_one_that_was_stated(w):
    settings = f'agent_cmd = "bash {w.side}/bin/agent"\nreviewer = "claude"\n'
    text = plan("- [ ] Create out/t1\n  - Verify: it reads well\n  - Agent: `claude`\n", "- Gate: `true`")
    w.setup(text, PASSES_REVIEWS + ONE_FILE, {".clew/config.toml": settings})
    w.agent('touch "$SIDE/paid"; cat "$STREAMS/success.jsonl"', "claude")
    w.agent_flags = []
    fresh, _, _ = compare(w)
    assert not (w.side / "paid").exists() and (fresh["agent_calls"], fresh["cost_usd"]) == (2, None)


def test_the_files_of_for_each_raise_the_limit_of_both_arms_and_what_is_stated(w):
    each = "- [ ] Stamp {item}\n  - For each: `src/*`\n  - Batch: 20\n  - Verify: `read x < {item}`\n"
    script = (
        """echo "Result: done"; for f in src/*; do [ -s $f ] || { echo > $f; [ -n "$CLEW_ITEM" ] || exit; }; done"""
    )
    w.setup(plan(each), script, {f"src/{number}": "" for number in range(13)})
    fresh, long, stated = compare(w)
    assert "at most 38 iterations" in stated and "new item that a list gains" in stated
    assert (fresh["checks_passed"], long["checks_passed"], long["agent_calls"]) == (13, 13, 13)


def test_a_plan_with_no_iteration_left_is_refused(w):
    w.setup(plan(boxes(2), "- Max iterations: 1"))
    w.run().exits(3)
    assert "no iteration left" in w.clew("compare", *w.agent_flags, "--yes").exits(2).err


def test_what_limits_only_the_loop_is_stated(w):
    w.setup(plan("- Max iterations: 1\n- Model: `other`\n" + boxes(1)))
    assert "a box: `Model`, `Max iterations`." in w.clew("compare", *w.agent_flags).exits(2).out
    assert "a box: `Max iterations`." in w.clew("compare", *w.agent_flags, "--model", "one").exits(2).out


@pytest.mark.quick
def test_each_arm_goes_on_after_its_agent_crashes(w):
    w.setup(
        plan("- [ ] Create out/t1\n", "- Gate: `true`"),
        f'[ "$CLEW_ITERATION $CLEW_ROLE" = "1 work" ] && echo "Result: partial" && exit 9; {ONE_FILE}',
    )
    *arms, _ = compare(w, "--judge", "test -f out/t1")
    assert [(arm["hidden_passed"], arm["agent_calls"]) for arm in arms] == [(1, 3), (1, 2)]  # One inspects.


@pytest.mark.quick
def test_no_arm_goes_on_once_it_cannot_tell_what_it_has_spent(w):
    w.setup(plan(boxes(1)))
    w.as_claude('cat "$STREAMS/sigterm.jsonl"; exit 143')
    fresh, long, _ = compare(w)
    assert len(w.calls()) == 2 and all("budget cannot be enforced" in arm["ending"] for arm in (fresh, long))


def test_a_call_that_the_budget_cuts_off_counts_in_both_arms(w):
    w.setup(plan(boxes(1)))
    w.as_claude('cat "$STREAMS/max-budget.jsonl"; exit 1')
    fresh, long, _ = compare(w)
    assert fresh["agent_calls"] == long["agent_calls"] == 1 and fresh["peak_context"] == long["peak_context"] > 0
