"""The repository's hooks run as git runs them, and are tried before an agent is paid."""

import pytest

from support import tools
from support.world import DONE, HONEST, boxes, plan

HAS_WORK = "git diff --cached --name-only | grep -q out/ || exit 0"
TALKS = f'echo "Summary: {"A long sentence, with 😀 in it. " * 9}"; echo "Learning: {"x" * 300}"'


def test_a_formatter_hook_runs_before_the_checks(w):
    w.setup(plan(boxes(1)), "mkdir -p out; echo OK > out/t1; echo 'Result: done'")
    w.hook("pre-commit", f"{HAS_WORK}; grep -q OK out/t1 || exit 0; echo ok > out/t1; exit 1")
    w.run().exits(0)
    assert len(w.calls()) == 1 and w.made() == 1


def test_a_hook_can_refuse_and_cannot_be_removed(w):
    w.setup(plan(boxes(1)), f"[ $CLEW_ATTEMPT = 2 ] && rm .git/hooks/pre-commit; {HONEST}")
    w.hook("pre-commit", f"{HAS_WORK}; echo HOOK-MARK; exit 1")
    w.run("--max-iterations", "3").exits(4)
    assert "HOOK-MARK" in w.calls()[1].prompt and w.made() == 0 and "HOOK-MARK" in w.read(".git/hooks/pre-commit")


@pytest.mark.parametrize("flags", [(), ("--jobs", "2")])
def test_what_a_hook_stages_is_committed_and_what_it_only_leaves_is_not(w, flags):
    w.setup(plan(boxes(1)), files={"index": "", "old": "", ".gitignore": "built\n"})
    w.hook(
        "pre-commit", f"{HAS_WORK}; ls out | tee index new built > litter; git add -f index new built; git rm -q old"
    )
    w.run(*flags).exits(0)
    assert w.sh("git ls-files").split() == [".gitignore", "PRD.md", "built", "index", "new", "out/t1"]
    assert w.sh("git show HEAD:index") == "t1" and w.clean()


def test_an_ignored_file_that_a_hook_staged_outlives_a_rollback(w):
    w.setup(plan(boxes(1)), f"first && touch half || work{DONE}", {".gitignore": "built\n", "built": "mine"})
    w.hook("pre-commit", "git add -f built")
    w.run("--once").exits(4)
    assert w.read("built") == "mine" and w.clean()
    w.run().exits(0)
    assert {"built", "half"} <= set(w.sh("git ls-files").split())


def test_every_hook_of_a_commit_runs_in_order_even_with_no_shebang(w):
    w.setup(plan(boxes(1)))
    for name in ("pre-commit", "prepare-commit-msg", "commit-msg", "post-commit"):
        w.write(f".git/hooks/{name}", f'echo "{name} $2 $GIT_AUTHOR_EMAIL $GIT_INDEX_FILE $(pwd)" >> "$SIDE/log"\n')
    w.sh('chmod +x .git/hooks/*; git commit -q --allow-empty -m x; mv "$SIDE/log" "$SIDE/by-git"')
    w.run("--once").exits(0)
    assert (w.side / "by-git").read_text() in (w.side / "log").read_text()


def test_what_message_hooks_add_is_kept(w):
    w.setup(plan(boxes(1)))
    w.hook("prepare-commit-msg", 'sed -i "1s/^/ABC-1 /" "$1"')
    sign_off = (
        'git interpret-trailers --in-place --trailer "Signed-off-by: $(git var GIT_COMMITTER_IDENT | cut -d\\> -f1)>"'
    )
    w.hook("commit-msg", f'grep -q ^ABC-1 .git/COMMIT_EDITMSG && {sign_off} "$1"')
    w.run().exits(0)
    message = w.sh("git log -1 --format=%B -- out")
    assert message.startswith("ABC-1 Create out/t1") and message.endswith("Signed-off-by: T <t@example.com>")
    assert "verified" in w.clew("log").out


@pytest.mark.parametrize("command", [["run"], ["run", "--worktree"], ["loop", "PRD.md"]])
def test_a_broken_hook_is_found_before_anything_is_spent(w, command):
    w.setup(plan(boxes(1)))
    w.hook("pre-commit", "echo cannot find my settings >&2; exit 1")
    ran = w.clew(*command, *w.agent_flags).exits(2)
    assert "pre-commit hook" in ran.err and "my settings" in ran.err and not w.calls(None) and w.clean()


def test_a_hook_that_needs_something_staged_is_not_broken(w):
    w.setup(plan(boxes(1)))
    w.hook("pre-commit", "git diff --cached --name-only | xargs basename -a")
    w.run().exits(0)
    assert "<!-- clew -->" not in w.sh("git log --all -p")


@pytest.mark.quick
def test_with_allow_red_an_action_can_fix_the_hook(w):
    w.setup(plan(boxes(1)))
    w.hook("pre-commit", "test -e out/t1")
    w.run("--allow-red").exits(0)


def test_a_commit_msg_hook_is_satisfied_before_anything_is_spent(w):
    w.setup(plan(boxes(1)))
    w.hook("commit-msg", 'grep -q "^ABC-1 " "$1"')
    assert "commit_prefix" in w.run().exits(2).text and not w.calls()
    w.write(".clew/config.toml", 'commit_prefix = "ABC-1 "\n')
    w.run().exits(0)
    assert w.sh("git log -1 --format=%s -- out") == "ABC-1 Create out/t1"


def test_a_word_that_the_hook_refuses_does_not_cost_the_commit(w):
    w.setup(plan(boxes(2)), f"{HONEST}; echo 'Summary: WIP'")
    w.hook("commit-msg", '! grep WIP "$1"')
    assert "shortened" in w.run().exits(0).out and len(w.calls()) == 2


def test_a_hook_that_allows_no_capitals_gets_the_whole_subject(w):
    w.setup(plan(boxes(1)), files={".commitlintrc": "{}"})
    w.hook("commit-msg", '! head -1 "$1" | grep [A-Z]')
    assert "shortened" not in w.run().exits(0).out and w.sh("git log -1 --format=%s") == "chore: finish prd.md"


def test_a_failing_post_checkout_hook_is_named(w):
    w.setup(plan(boxes(1)))
    w.hook("post-checkout", '[ "$3" = 1 ] && echo SAID-MARK; exit 1')
    assert "post-checkout hook fails in a new worktree. SAID-MARK" in w.run("--worktree").exits(0).out


@pytest.mark.outside
def test_a_hook_that_is_only_in_gits_settings(w):
    tools.use(w, "git")
    w.setup(plan(boxes(1)))
    w.sh("git config hook.lint.event pre-commit; git config hook.lint.command 'test ! -e out/t1'")
    assert "pre-commit hook refuses" in w.run("--once").exits(4).out


@pytest.mark.outside
def test_huskys_hooks_also_run_in_a_worktree(w):
    tools.use(w, "husky")
    w.setup(plan(boxes(1)), files={".husky/pre-commit": "test ! -e out/t1\n"})
    assert w.passes("husky")
    assert "pre-commit hook refuses" in w.run("--once", "--worktree").exits(4).out


@pytest.mark.outside
def test_huskys_own_files_are_no_work_and_its_empty_hooks_are_not_run(w):
    tools.use(w, "husky")
    w.setup(plan(boxes(1)), f"husky; {HONEST}")
    assert w.passes("husky")
    assert ".husky" not in w.run().exits(0).out


@pytest.mark.outside
@pytest.mark.parametrize("rules", ["conventional", "angular"])
def test_commitlint_needs_no_setting(w, rules):
    tools.use(w, "commitlint")
    body = f"- [ ] README: Create out/t1, {'and Say More ' * 20}.\n  - Verify: `grep ok out/t1 || ! seq -s, 200`\n"
    w.setup(plan(body), f"first || work; touch x{DONE}; {TALKS}")
    lint = f"commitlint --cwd {tools.installed('linters')} --extends @commitlint/config-{rules}"
    w.hook("commit-msg", f'{lint} < "$1"')
    w.write("PRD.md", w.read() + "\n")
    assert "shortened" not in w.run().exits(0).out
    assert "x" * 300 in w.clew("log", "2").out
