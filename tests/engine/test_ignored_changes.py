"""Files that git ignores: work that lands there is named, and so is a change there that turns a gate red."""

import pytest

from support.world import DONE, HONEST, boxes, one, plan

INSTALLS = "- Setup: `mkdir -p node_modules; cp package.json node_modules/installed`"
IN_STEP = "- Gate: `cmp package.json node_modules/installed`"
PROJECT = {".gitignore": "node_modules\n", "package.json": "1\n", "node_modules/installed": "1\n"}


@pytest.mark.parametrize("existing", [{}, {"lib/old.sh": ""}])
def test_source_in_an_ignored_folder_is_named(w, existing):
    script = "mkdir -p lib __pycache__; echo true | tee __pycache__/a.pyc > lib/new.sh; echo 'sh lib/new.sh' > main"
    w.setup(one("cat main | sh"), script + DONE, {".gitignore": "lib/\n__pycache__\n", "main": "false", **existing})
    assert "1.1 wrote lib/new.sh, which git ignores" in w.run().exits(0).out
    assert "no commit holds: lib/new.sh." in w.clew("report").out


@pytest.mark.quick
def test_a_workers_is_given_as_the_cause_of_its_failure_and_is_kept(w):
    w.setup(one("test -e lib/new.sh"), "mkdir lib; echo SOURCE-MARK > lib/new.sh" + DONE, {".gitignore": "lib/\n"})
    assert "It wrote lib/new.sh, which git ignores" in w.run("--once", "--jobs", "2").exits(4).out
    assert w.has_anywhere("SOURCE-MARK")


@pytest.mark.parametrize("more", ["true", "echo other >> .gitignore"])
def test_build_output_is_no_work_and_costs_no_review(w, more):
    check = "mkdir -p dist && cp src dist/out && grep -q new dist/out"
    files = {".gitignore": "dist/\n", "src": "old\n", ".husky/_/.gitignore": "*\n"}
    w.setup(one(check), f"echo new > src; {more}; {check}{DONE}", files)
    assert "git ignores" not in w.run().exits(0).out and not w.calls("review")


@pytest.mark.parametrize(
    ("damage", "named"),
    [("echo 2 > node_modules/installed", "node_modules/installed."), ("rm -r node_modules", "node_modules/ (gone).")],
)
def test_a_red_gate_names_the_ignored_files_that_have_changed(w, damage, named):
    gate = "- Gate: `date > gate.log; cmp package.json node_modules/installed`"
    w.setup(plan(boxes(2), gate), files=PROJECT | {".gitignore": "node_modules\ngate.log\n.env\n", ".env": ""})
    w.run("--once").exits(4)
    w.sh(damage)
    assert f"since it last passed: {named}" in w.run().exits(2).err


def test_so_does_one_that_a_failed_attempt_has_broken(w):
    w.setup(plan(boxes(1), IN_STEP), f"echo 2 > node_modules/installed; {HONEST}", PROJECT)
    assert "since it last passed: node_modules/installed" in w.run("--max-iterations", "2").exits(4).out
    assert "since it last passed: node_modules/installed" in w.calls()[1].prompt


@pytest.mark.parametrize("flags", [(), ("--worktree",), ("--jobs", "2")])
def test_setup_runs_again_when_a_rollback_changes_a_manifest(w, flags):
    upgrade = "first && { echo 2 | tee package.json > node_modules/installed; touch forbidden; }"
    w.setup(plan(boxes(1), f"{INSTALLS}\n{IN_STEP}\n- Protect: `forbidden`"), f"{upgrade}; {HONEST}", PROJECT)
    w.run(*flags).exits(0)
    assert len(w.calls()) == 2


def test_a_run_does_not_end_with_a_refused_attempts_packages_installed(w):
    w.setup(one("false", INSTALLS), "echo 2 | tee package.json > node_modules/installed" + DONE, PROJECT)
    w.run("--once").exits(4)
    assert w.read("node_modules/installed") == "1\n"


def test_a_workers_new_dependency_is_installed_before_it_is_judged(w):
    w.setup(plan(boxes(1), f"{INSTALLS}\n{IN_STEP}"), f"echo 2 > package.json; {HONEST}", PROJECT)
    w.run("--jobs", "2").exits(0)
    assert len(w.calls()) == 1


def test_setup_does_not_run_in_the_persons_folder_for_any_other_rollback(w):
    w.setup(one("false", '- Setup: `touch "$SIDE/ran"`'), "touch other" + DONE, PROJECT)
    w.run("--max-iterations", "2").exits(4)
    assert not (w.side / "ran").exists()
