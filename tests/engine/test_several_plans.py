"""Plans and loops with similar paths share nothing."""

import re

from support.world import HONEST, TAKES_NOTES, boxes, plan

LONG = "docs/workstreams/platform-migration/fourth-quarter/plans/payments-service-{}.md"
ONE, TWO = LONG.format(1), LONG.format(2)


def test_transcripts(w):
    w.setup("unused", files={ONE: plan(boxes(1)), TWO: plan(boxes(1, 2))})
    w.run(ONE).exits(0)
    w.run(TWO).exits(0)
    assert "out/t2" not in w.clew("log", "1", "--plan", ONE).exits(0).out


def test_worktrees_and_their_branches(w):
    w.setup("unused", files={ONE: plan(boxes(2)), TWO: plan(boxes(1, 3))})
    w.run(ONE, "--worktree", "--once").exits(4)
    assert "--worktree run" in w.clew("status", ONE).out and "--worktree run" not in w.clew("status", TWO).out
    w.run(TWO, "--worktree").exits(0)
    branches = w.sh("git for-each-ref --format='%(refname)' refs/heads/clew").split()
    assert sorted(w.sh(f"git ls-tree --name-only {branch}:out") for branch in branches) == ["t1", "t3"]


def test_notes(w):
    files = {f"specs/{n}/tasks.md": plan(f"- Sources: `{n}.txt`\n- Context: extract\n{boxes(1, n)}") for n in (1, 2)}
    w.setup("unused", TAKES_NOTES + HONEST, files | {"1.txt": "one\n", "2.txt": "two\n"})
    for path in files:
        w.run(path).exits(0)
    assert len(w.sh("git ls-files notes").split()) == 2


def test_loops(w):
    w.setup("unused", "echo x >> count", {"a/PROMPT.md": "Grow it.", "b/PROMPT.md": "Prune it."})
    flags = (*w.agent_flags, "--max-iterations", "1")
    w.clew("loop", "a/PROMPT.md", *flags).exits(4)
    assert "a/PROMPT.md" in w.clew("loop", "b/PROMPT.md", *flags).exits(2).err
    w.clew("loop", "b/PROMPT.md", "--name", "prune", *flags).exits(4)
    w.sh("git mv a c; git commit -qm moved")
    w.clew("loop", "c/PROMPT.md", *flags).exits(4)
    assert "## Round 2" in w.read("docs/loops/prompt/progress.md")


def test_timers(w):
    w.setup("unused", files={ONE: plan(boxes(1)), TWO: plan(boxes(1))})
    printed = [w.clew("schedule", "--as", "systemd", "run", path, *w.agent_flags).exits(0).out for path in (ONE, TWO)]
    one, two = (set(re.findall(r"[\w-]+\.timer", text)) for text in printed)
    assert one and two and one.isdisjoint(two)
