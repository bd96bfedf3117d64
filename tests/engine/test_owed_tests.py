"""Whole runs in which an action leaves tests failing on purpose."""

import pytest

from support.projects import BREAK, REPAIR, UNITTEST
from support.world import plan

CODE, TEST, GATE = UNITTEST.code, UNITTEST.test, f"- Gate: `{UNITTEST.command}`"
RED = 'echo "Red: the code comes next"'
start = UNITTEST.start


@pytest.mark.parametrize("fields", ["", GATE], ids=["suite", "gate"])
def test_a_test_first_is_owed_across_runs_and_then_proves_the_box_that_pays(w, fields):
    work = f"case $CLEW_ACTION in Test) {TEST}{RED};; Other) touch other;; Code) {CODE};; esac"
    start(w, plan("- [ ] Test\n- [ ] Other\n- [ ] Code\n", fields), work)
    assert "now owed: test_sub.py. the code comes next" in w.run("--once").exits(4).out
    assert "Owed tests: test_sub.py" in w.clew("status").out and "still owed" in w.clew("report").out
    assert "verified by 1 owed test" in w.run().exits(0).out
    assert w.evidence() == ["claimed", "claimed", "verified"] and "Owed tests" not in w.read()
    assert all("Earlier actions left these failing: test_sub.py" in call.prompt for call in w.calls()[1:])


def test_what_is_still_owed_at_the_end_is_the_next_action_which_cannot_owe_it_again(w):
    work = f"case $CLEW_ACTION:$CLEW_ATTEMPT in Break*) {BREAK};; *:1) touch idle;; *) {REPAIR};; esac; {RED}"
    start(w, plan("- [ ] Break it\n"), work)
    assert "`Red` cannot be used here" in w.run().exits(0).out
    assert [call.action for call in w.calls()] == ["Break it", *["Make the owed tests pass"] * 2]
    assert w.evidence() == ["claimed", "verified"] and "`Red: why`" not in w.calls()[1].prompt


def test_deleting_an_owed_test_does_not_pay_it(w):
    start(
        w, plan("- [ ] Break it\n"), f"if first; then {BREAK}; {RED}; else rm test_2.py; sed -i s/5/6/ test_add.py; fi"
    )
    w.sh("cp test_add.py test_2.py; git add -A; git commit -qm more")
    w.run().exits(0)
    assert w.evidence() == ["claimed", "reviewed"]


def test_under_a_gate_red_does_not_cover_an_old_test(w):
    start(w, plan("- [ ] Break it\n", GATE), f"{BREAK}; {RED}")
    assert "`Red` covers only new tests" in w.run("--once").exits(4).out and w.states() == ["open"]


def test_a_deferred_gate_lifts_the_suite_until_the_next_action(w):
    work = f"case $CLEW_ACTION:$CLEW_ATTEMPT in Break*) {BREAK};; *:1) touch idle;; *) {REPAIR};; esac"
    start(w, plan("- [ ] Break it\n  - Gate: defer\n- [ ] Mend it\n"), work)
    w.run().exits(0)
    assert [call.action for call in w.calls()] == ["Break it", "Mend it", "Mend it"]


def test_what_breaks_while_an_owed_test_stops_the_suite_early_is_owed_too(w):
    web = {
        "web/calc.py": UNITTEST.files["calc.py"],
        "web/test_web.py": UNITTEST.files["test_add.py"].replace("test_add", "test_web"),
    }
    makefile = f"test:\n\t{UNITTEST.command}\n\tcd web && {UNITTEST.command}\n"
    work = f"""case $CLEW_ACTION in
        Test) {TEST}{RED};; Break) sed -i 's/+/*/' web/calc.py;; Code) {CODE};; Make*) {REPAIR};;
    esac"""
    start(w, plan("- [ ] Test\n- [ ] Break\n- [ ] Code\n"), work, web | {"Makefile": makefile})
    w.run().exits(0)
    assert w.calls()[-1].action == "Make the owed tests pass" and "test_web" in w.calls()[-1].prompt
    assert w.passes("make test") and not w.calls("review")


def test_undoing_an_iteration_undoes_what_it_paid_or_owed(w):
    start(w, plan("- [ ] Test\n- [ ] Code\n"), f"case $CLEW_ACTION in Test) {TEST}{RED};; Code) {CODE};; esac")
    w.run().exits(0)
    w.clew("undo", "2").exits(0)
    assert "Owed tests: test_sub.py" in w.clew("status").out
    w.clew("undo", "1").exits(0)
    assert "Owed tests" not in w.clew("status").out
