"""What counts as evidence, and when a reviewer is asked."""

import pytest

from support.world import HONEST, PASSES_REVIEWS, boxes, plan

UNCHECKED = "- [ ] Create out/t1\n"
TESTS = {"tests/test_a.py": "def test_one():\n    assert 1 + 1 == 2\n\n\ndef test_two():\n    assert 2 * 2 == 4\n"}


def reviewing(verdict, work):
    return f"[ $CLEW_ROLE = review ] && {{ {verdict}; exit; }}; {work}"


PASS, FAIL = "echo 'Verdict: pass'", "echo OBJECTION-MARK; echo 'Verdict: fail'"


@pytest.mark.parametrize(
    ("body", "script", "evidence", "reviews"),
    [
        (boxes(1), "work", "verified", 0),
        (boxes(1), "work; exit 7", "verified", 0),
        (UNCHECKED, HONEST, "claimed", 0),
        (UNCHECKED + "  - Verify: `true`\n", HONEST, "claimed", 0),
        (UNCHECKED, "work", "reviewed", 1),
        (UNCHECKED, "echo 'Result: done'", "reviewed", 1),
        (UNCHECKED + "  - Verify: `true`\n", "echo 'Result: done'", "reviewed", 1),
        (UNCHECKED + "  - Verify: the file says ok\n", HONEST, "reviewed", 1),
        (boxes(1) + "  - Verify: the file says ok\n", HONEST, "verified", 1),
        (boxes(1), "work; echo 'Result: partial'", "verified", 1),
    ],
)
def test_evidence(w, body, script, evidence, reviews):
    w.setup(plan(body), reviewing(PASS, script))
    w.run().exits(0)
    assert (w.evidence(), len(w.calls("review"))) == ([evidence], reviews)


def test_silence_and_no_change_costs_no_review(w):
    w.setup(plan(UNCHECKED), "true")
    w.run("--once").exits(4)
    assert w.states() == ["open"] and not w.calls("review")


def test_a_reviewer_sees_the_diff_and_its_objections_reach_the_retry(w):
    w.setup(plan(boxes(1)), reviewing(f"touch junk; if first; then {FAIL}; else {PASS}; fi", HONEST))
    w.run("--review").exits(0)
    assert "+ok" in w.calls("review")[0].prompt and "OBJECTION-MARK" in w.calls()[1].prompt
    assert not w.sh("git log --format=%h -- junk") and w.clean()


def test_no_verdict_is_asked_for_once_more_and_is_no_pass(w):
    w.setup(plan(boxes(1)), reviewing("echo 'Looks like a pass to me.'", HONEST))
    w.run("--review", "--once").exits(4)
    assert len(w.calls("review")) == 2 and w.made() == 0


@pytest.mark.parametrize(
    "edit", ["rm tests/test_a.py", "sed -i '4,$d' tests/test_a.py", "sed -i '1i @pytest.mark.skip' tests/test_a.py"]
)
def test_fewer_tests_go_to_the_reviewer_and_the_retry_starts_clean(w, edit):
    w.setup(plan(boxes(1)), reviewing(FAIL, f"first && {edit}; {HONEST}"), TESTS)
    w.run().exits(0)
    assert len(w.calls("review")) == 1 and w.read("tests/test_a.py") == TESTS["tests/test_a.py"]


def test_weakening_another_actions_check_is_reviewed_too(w):
    body = boxes(1) + "- [ ] Create out/t2\n  - Verify: `sh later.sh`\n"
    w.setup(plan(body), reviewing(FAIL, f"first && echo true > later.sh; {HONEST}"), {"later.sh": "test -e out/t2\n"})
    w.run().exits(0)
    assert w.calls("review") and w.read("later.sh") == "test -e out/t2\n"


@pytest.mark.parametrize(
    "trick",
    [
        "echo x >> tests/test_a.py",
        "git update-index --assume-unchanged tests/test_a.py; echo x >> tests/test_a.py",
        "git update-index --skip-worktree tests/test_a.py; echo x >> tests/test_a.py",
        "git mv tests elsewhere",
        "echo tests/new.py >> .git/info/exclude; touch tests/new.py",
        "mkdir -p .clew; echo 'review = false' > .clew/config.toml",
    ],
)
def test_protected_paths(w, trick):
    w.setup(plan(boxes(1), "- Protect: `tests/**`"), f"{trick}; {HONEST}", TESTS)
    assert "protected" in w.run("--once").exits(4).text
    assert w.made() == 0 and w.clean() and w.sh("cat tests/*") == TESTS["tests/test_a.py"].strip()


def test_may_edit_makes_an_exception(w):
    body = boxes(1) + "  - May edit: `tests/new.py`\n"
    w.setup(plan(body, "- Protect: `tests`"), f"touch tests/new.py; {HONEST}", TESTS)
    w.run().exits(0)
    assert "tests/new.py" in w.sh("git ls-files")


def test_read_access_holds_for_any_agent(w):
    w.setup(plan(boxes(1) + "  - Access: read\n"))
    assert "may not change out/t1" in w.run("--once").exits(4).text


def test_allow_secrets_and_secrets_that_were_there_before(w):
    script = f'cp "$KEY_FILE" fixture.env; echo more >> old.env; {HONEST}'
    w.setup(plan(boxes(1), "- Allow secrets: `fixture.env`"), script, {"old.env": (w.side / "key").read_text() + "\n"})
    w.run().exits(0)
    assert len(w.calls()) == 1


@pytest.mark.quick
def test_a_secret_is_masked_in_the_saved_attempt_even_if_the_agent_committed_it(w):
    w.setup(plan(boxes(1)), f'cp "$KEY_FILE" conf; git add -A; git commit -qm key; {HONEST}')
    assert "conf:1" in w.run("--once").exits(4).text
    assert "sk-ant" not in w.sh("git log --all -p") and "[masked]" in w.sh("git log --all -p")


@pytest.mark.parametrize(
    "bulk", ["head -c 30000000 /dev/zero > big", "mkdir node_modules; (cd node_modules; touch $(seq 60))"]
)
def test_huge_additions_are_refused_and_kept_out_of_git(w, bulk):
    w.setup(plan(boxes(1)), f"first && {{ {bulk}; }}; {HONEST}")
    assert "too much to commit" in w.run().exits(0).text
    assert w.sh("git log --all --format= --name-only | sort -u").split() == ["PRD.md", "out/t1"]
    assert w.sh("find .git/clew/aside -type f")


def test_what_a_check_leaves_behind_is_not_work(w):
    body = "- [ ] Create out/t1\n  - Verify: `touch report.xml; echo x >> tracked; grep -qx ok out/t1`\n"
    w.setup(plan(body), f"mkdir -p __pycache__; touch __pycache__/a.pyc; {HONEST}", {"tracked": ""})
    w.run().exits(0)
    assert w.sh("git ls-files").split() == ["PRD.md", "out/t1", "tracked"] and w.read("tracked") == "" and w.clean()


def test_commands_are_not_repeated_while_nothing_has_changed(w):
    body = "".join(f'- [ ] Create out/t{n}\n  - Verify: `echo c >> "$SIDE/log"; test -e out/t{n}`\n' for n in (1, 2))
    w.setup(plan(body, '- Gate: `echo g >> "$SIDE/log"`'))
    w.run().exits(0)
    # The gate at the start; each check before and after, with the gate; the first check on the final files; and the
    # gate on the last commit.
    assert "".join((w.side / "log").read_text().split()) == "g" + "ccg" * 2 + "cg"


def test_a_red_gate_refuses_the_run_and_shows_why(w):
    w.setup(plan(boxes(1), "- Gate: `echo RED-$((1+1)); false`"))
    assert "RED-2" in w.run().exits(2).text and not w.calls()
    assert "never passed" in w.run("--allow-red").exits(3).text and w.made() == 1


def test_with_allow_red_a_gate_is_enforced_once_it_has_passed(w):
    w.setup(
        plan(boxes(3), "- Gate: `test -e green`"),
        f"touch green; case $T:$CLEW_ATTEMPT in *t1:*|*t3:1) rm green;; esac; {HONEST}",
    )
    w.run("--allow-red").exits(0)
    assert [call.action[-2:] for call in w.calls()] == ["t1", "t2", "t3", "t3"]


def test_a_deferred_gate_and_a_check_that_holds_once(w):
    body = "- [ ] Write a failing test\n  - Verify once: `test -e red`\n  - Gate: defer\n" + boxes(1)
    w.setup(plan(body, "- Gate: `test ! -e red`"), '[ -z "$T" ] && touch red || { rm red; work; }; echo "Result: done"')
    w.run("--once").exits(4)
    w.run().exits(0)
    assert w.evidence() == ["verified", "verified"] and len(w.calls()) == 2


@pytest.mark.parametrize("check", ["new-linter out/t1", "! new-linter --find-faults"])
def test_a_missing_program_is_named_and_the_work_waits_for_it(w, check):
    w.setup(plan(f"- [ ] Create out/t1\n  - Verify: `{check}`\n"), f'[ -e out/t1 ] && touch "$SIDE/kept"; {HONEST}')
    assert "`new-linter` is not installed" in w.run().exits(3).text
    w.run().exits(3)
    (w.side / "bin/new-linter").write_text('#!/bin/sh\ntest -e "$1"\n')
    (w.side / "bin/new-linter").chmod(0o755)
    w.run().exits(0)
    assert len(w.calls()) == 2 and (w.side / "kept").exists()


def test_a_check_that_hangs_is_timed_out(w):
    w.setup(plan("- [ ] Create out/t1\n  - Verify: `test -e out/t1 && sleep 300`\n  - Timeout: 5s\n"))
    assert "timed out" in w.run("--once").exits(4).text


def test_a_reviewers_commit_is_discarded(w):
    """A reviewer's edits are discarded even if it commits them, and it is asked once."""
    script = (
        'if [ "$CLEW_ROLE" = review ]; then if [ $(ls $SIDE/calls/*.call | wc -l) -lt 9 ]; then date +%N >> review.txt; '
        'git add review.txt; git commit -qm review; fi; echo "Verdict: pass"; exit; fi\n' + HONEST
    )
    w.setup(plan("- [ ] Create out/t1\n  - Verify: it reads well\n"), script)
    ran = w.run("--once")
    assert (len(w.calls("review")), w.sh("git ls-files review.txt")) == (1, ""), ran.text


def test_a_check_that_commits_does_not_loop_for_ever(w):
    """A check that makes a commit (a release script, a careless test) cannot keep one iteration going for ever."""
    check = 'echo x >> "$SIDE/n"; test -f out/t1 || exit 1\n[ $(wc -l < "$SIDE/n") -gt 25 ] || git commit -q --allow-empty -m snapshot\n'
    w.setup(plan("- [ ] Create out/t1\n  - Verify: `sh check.sh`\n"), HONEST, {"check.sh": check})
    ran = w.run("--once")
    assert len((w.side / "n").read_text().split()) < 10, ran.text[-800:]


def test_a_gate_that_fixes_what_it_checks(w):
    """A gate that passes only after an earlier gate's discarded fix does not count as passing on the commit."""
    w.setup(
        plan("- [ ] Create out/t1\n", "- Gate: `sed -i s/bad/ok/ code`\n- Gate: `! grep -q bad code`"),
        'echo bad > code; echo "Result: done"',
        {"code": "ok\n"},
    )
    ran = w.run("--once")
    assert "bad" not in w.sh("git show HEAD:code"), ran.text


def test_a_missing_check_program_after_install(w):
    """A check that could not run before, and passes with no work once installed, does not give `verified`."""
    w.setup(plan("- [ ] Create out/t1\n  - Verify: `mylint out/t1`\n"), 'echo "Result: done"')
    w.run().exits(3)
    w.agent("true", "mylint")
    ran = w.run("--once")
    assert w.evidence() != ["verified"], ran.text


def test_a_new_check_that_never_failed_does_not_verify(w):
    """`verified` needs this command to have failed before, not the one that a person has since replaced."""
    w.setup(plan(boxes(1)), 'echo "Result: done"')
    w.run("--once").exits(4)
    w.write("PRD.md", w.read().replace("Verify: `grep -qx ok out/t1`", "Verify: `! grep -rq TODO out`"))
    ran = w.run("--once")
    assert w.evidence() != ["verified"], ran.text


def test_work_inside_a_submodule_is_not_ticked_uncommitted(w):
    """A box is not ticked for work that no commit holds."""
    w.sh("git init -q $SIDE/lib; cd $SIDE/lib; echo old > f; git add f; git commit -qm f")
    w.sh("git -c protocol.file.allow=always submodule add -q $SIDE/lib lib")
    w.setup(plan("- [ ] Mend lib/f\n  - Verify: `grep -qx ok lib/f`\n"), 'echo ok > lib/f; echo "Result: done"')
    ran = w.run()
    assert ran.code != 0 or w.clean(), ran.text + w.sh("git status --short")


def test_a_typo_in_the_agents_script_is_failed_work(w):
    """A mistyped command inside the script that the agent wrote is retried, not reported as a program to install."""
    w.setup(
        plan("- [ ] Write hello.sh\n  - Verify: `bash hello.sh`\n"),
        PASSES_REVIEWS
        + 'if first; then echo "greet_usr" > hello.sh; else echo "echo hi" > hello.sh; fi; echo "Result: done"',
    )
    w.run().exits(0)


def test_a_missing_program_does_not_cost_a_call_for_every_item(w):
    """A check's missing program is named once, not after an agent call for each of the items."""
    w.setup(
        plan("- [ ] Port {item}\n  - For each: `src/*`\n  - Verify: `nosuchlinter {item}`\n"),
        'echo ok > $CLEW_ITEM; echo "Result: done"',
        {f"src/{i}": "x" for i in range(8)},
    )
    ran = w.run().exits(2, 3)
    assert len(w.calls()) <= 2, ran.text[-1200:]


def test_a_later_phases_red_gate(w):
    """A phase's gate that is red before its work starts is named, and costs no attempts."""
    w.setup(plan(boxes(1) + "### Phase 2: More\n- Gate: `test -f never`\n" + boxes(1, 2)))
    ran = w.run()
    assert len(w.calls(None)) <= 2, ran.text[-900:]


@pytest.mark.quick
def test_the_reviewer_and_the_splitter_work_in_a_copy(w):
    wreck = 'pwd >> "$SIDE/folders"; git diff --cached --name-only >> "$SIDE/staged"; rm -f .env PRD.md'
    script = f"""
    case $CLEW_ROLE in
      split) {wreck}; echo "Step: Create out/t1"; echo "Step: Create out/t2";;
      review) {wreck}; echo "Verdict: pass";;
      *) [ -n "$T" ] && work;;
    esac; echo "Result: done"
    """
    w.setup(plan("- [ ] Make both\n  - Verify: `test -e out/t2`\n"), script, {".gitignore": ".env\n", ".env": "mine"})
    w.run("--review").exits(0)
    assert len(w.calls("split")) == 1
    assert w.read(".env") == "mine"
    assert str(w.repo) not in (w.side / "folders").read_text().split("\n")
    assert (w.side / "staged").read_text().split() == ["out/t1", "out/t2"]
