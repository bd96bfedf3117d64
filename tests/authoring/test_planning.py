import os
import pty
import subprocess

import pytest

from clew.authoring.planning import Planner, prompts, revise
from clew.authoring.planning.drafting import plan_in
from clew.base.options import Options
from clew.plan.fields import FIELDS

from support.world import CLEW, boxes, plan

GOOD = "# Job\n\n## Success Criteria\n- [ ] It is there\n  - Verify: `test -s out`\n\n## Work\n- [ ] Make it\n"
GOOD += "  - Run: `touch ran`\n"
REPLY = 'cat "$SIDE/reply$(ls "$SIDE"/calls/*.call | wc -l)" 2>/dev/null || cat "$SIDE/reply1"'


def answers(w, *replies, before=""):
    for number, reply in enumerate(replies, 1):
        (w.side / f"reply{number}").write_text(reply)
    w.agent(f"{before}\n{REPLY}")


def ask(w, *args):
    return w.clew("plan", *args, *w.agent_flags)


@pytest.mark.parametrize(
    "reply",
    [
        "{}",
        "Here it is.\n\n{}\nResult: done\n",
        "## Thoughts\nSome.\n<plan>\n{}</plan>\nDone.",
        "Here:\n```markdown\n{}```\nGood luck.",
        "<plan>\n```md\n{}```\n</plan>",
    ],
)
def test_the_plan_is_found_in_a_reply(reply):
    text = GOOD + "  - Verify:\n    ```\n    t\n    ```\n"
    assert plan_in(reply.format(text)) == text


@pytest.mark.quick
def test_a_draft_is_written_and_shown_and_nothing_is_started(w):
    w.write("spec.txt", "SPEC-MARK\n")
    w.write("docs/a.md", "x\n" * 1234)
    answers(w, GOOD)
    out = ask(w, "GOAL-MARK", "--from", "spec.txt", "-o", "plans/a.md").exits(0).out
    [call] = w.calls("plan")
    assert all(mark in call.prompt for mark in ("GOAL-MARK", "SPEC-MARK", "`docs/*.md`: 1 file, 1,234 lines"))
    assert w.read("plans/a.md") == GOOD and "touch ran" in out and "test -s out" in out
    assert not (w.repo / "ran").exists() and not w.sh("git log --oneline")


@pytest.mark.parametrize("repository", [True, False])
def test_an_agent_that_writes_cannot_reach_the_users_files(w, repository):
    w.write(".env", "SECRET")
    (w.repo / "link").symlink_to(w.repo / "mine")
    w.setup("old", files={"mine": "committed", ".gitignore": ".env\n"})
    w.write("mine", "edited")
    w.sh("" if repository else "rm -rf .git")
    before = w.sh("git for-each-ref; git status --porcelain")
    harm = (
        'cat mine .env > "$SIDE/seen"; echo x > link; echo x > .env; rm mine; git commit -qam x; git push origin HEAD:x'
    )
    answers(w, GOOD, before=f"({harm}) >/dev/null 2>&1")
    ask(w, "goal", "-o", "../new.md").exits(0)
    assert (w.side / "seen").read_text() == "edited" == w.read("mine") and w.read(".env") == "SECRET"
    assert w.sh("git for-each-ref; git status --porcelain") == before


def test_findings_go_back_until_the_plan_is_clean(w):
    w.write("docs/a.md", "x\n" * 7000)
    bad = GOOD.replace("## Work\n", "## Work\n- Sources: `docs/*`\n- Max iterations: 0\n") + "  - Verfy: `t`\n"
    answers(w, "I cannot.", bad, GOOD)
    ask(w, "goal").exits(0)
    _, second, third = w.calls("plan")
    assert "no box" in second.prompt and w.read() == GOOD
    assert all(mark in third.prompt for mark in ("Did you mean `Verify`?", "7,000 lines", "even with no retry"))


def test_it_gives_up(w):
    answers(w, *(f"{GOOD}- [ ] Step {n}\n  - Verify: it works\n" for n in range(9)))
    assert "does not say how" in ask(w, "goal").exits(0).out and len(w.calls("plan")) == 4
    w.agent("echo No.")
    w.env["TMPDIR"] = str(w.side)
    assert "no usable draft" in ask(w, "goal", "-o", "b.md").exits(3).err and not (w.repo / "b.md").exists()


def test_a_draft_cannot_bring_its_own_ticks_or_state(w):
    answers(w, GOOD.replace("[ ]", "[x]") + '\n## State\n<!-- clew:state\n{"iteration": 3}\n-->\n')
    ask(w, "goal").exits(0)
    assert w.read() == GOOD


def test_it_never_overwrites(w):
    w.env["TMPDIR"] = str(w.side)
    answers(w, GOOD, before=f"echo mine > {w.repo}/PRD.md")
    assert "The draft is in" in ask(w, "goal").exits(2).err
    assert "--revise" in ask(w, "goal").exits(2).err
    assert w.read() == "mine\n" and len(w.calls("plan")) == 1


EACH = "- [ ] Note {item}\n  - For each: `docs/*`\n  - Run: `touch {stem}.note`\n"
ECHO = r"""sed -n '/^=== The plan ===$/,/^=== /p' "$CALL.prompt" | sed '1d;$d'"""


@pytest.fixture
def under_way(w):
    script = 'work; printf "Result: done\\nFollow-up: Add a changelog\\nFollow-up: Paint the shed\\n"'
    w.setup(plan(EACH + boxes(2)).replace("\n", "\r\n"), script, {"docs/a": "a", "docs/b": "b"})
    w.run("--max-iterations", "3").exits(4)
    w.env["TMPDIR"] = str(w.side)
    return w


def test_a_revision_keeps_ticks_and_the_runners_sections(under_way):
    w = under_way
    before, evidence = w.read(), w.evidence()
    flip = r"sed 's/\[x\]/[?]/; s/\[ \]/[x]/; s/\[?\]/[ ]/' | grep -v '^$'"
    w.agent(f"{ECHO} | {flip}; printf -- '- [x] Write CHANGES\\n  - Verify: `test -s CHANGES`\\nTaken: 1\\n'")
    out = ask(w, "--revise").exits(0).out
    assert w.read() == before and "+- [ ] Write CHANGES" in out
    assert "1. Add a changelog" in w.calls("plan")[0].prompt and "`docs/a`" not in w.calls("plan")[0].prompt
    w.sh(out.splitlines()[-1])
    after = w.read()
    assert w.states() == ["done"] * 4 + ["open"] * 2 and w.evidence() == [*evidence, None]
    assert after.partition("## State")[2] == before.partition("## State")[2].replace(
        "- Add a changelog (iteration 3)\r\n", ""
    )
    assert after.count("\n") == after.count("\r\n")


def test_a_revision_that_changes_nothing_or_loses_a_tick(under_way):
    w = under_way
    w.agent(ECHO)
    assert "needs no change" in ask(w, "--revise", "PRD.md").exits(0).out
    w.agent(f"{ECHO} | grep -v out/t1")
    assert "“Create out/t1”" in ask(w, "--revise").exits(3).err and w.clean()


@pytest.mark.quick
def test_at_a_terminal_it_asks(w):
    w.setup(GOOD)
    answers(w, GOOD + "- [ ] More\n")
    ours, theirs = pty.openpty()
    os.write(ours, b"y\n")
    command = [CLEW, "plan", "--revise", *w.agent_flags]
    subprocess.run(command, cwd=w.repo, env=w.env, stdin=theirs, stdout=theirs, check=True, timeout=120)
    os.close(ours)
    os.close(theirs)
    assert w.read() == GOOD + "- [ ] More\n"


def test_a_draft_that_cannot_be_written_is_kept(w):
    w.env["TMPDIR"] = str(w.side)
    w.write("plans", "a file")
    answers(w, GOOD)
    assert "The draft is in" in ask(w, "goal", "-o", "plans/a.md").exits(2).err
    assert [path.read_text() for path in w.side.glob("clew-draft-*")] == [GOOD]
    assert "There is no file gone.md" in ask(w, "--from", "gone.md").exits(2).err


@pytest.mark.parametrize(
    ("said", "left"), [("none, as 1 and 2 are done", [1, 2, 3]), ("1-3", []), ("1 (not 2) and 3. Skipped 2", [2])]
)
def test_only_the_follow_ups_that_were_taken_are_dropped(inside, said, left):
    inside.write("PRD.md", GOOD + "\n## Follow-ups\n- Job 1\n- Job 2\n- Job 3\n")
    answers(inside, f"<plan>\n{GOOD}- [ ] More\n</plan>\n**Taken:** {said}\n")
    revision = revise(
        Planner(inside.repo, Options(agent_cmd=inside.agent_flags[1]), print), "", None, inside.repo / "PRD.md"
    )
    assert revision.new.ledger.entries("follow-ups") == [f"Job {n}" for n in left]


def test_the_planner_is_told_every_field():
    assert [name for name in FIELDS if name.capitalize() not in prompts.FORMAT] == []


def test_a_specification_can_be_piped_in(w):
    w.agent("printf '# Tags\\n\\n## Phases\\n### Phase 1: Do\\n- [ ] Add tags\\n  - Verify: `test -e tags`\\n'")
    assert "Standard input is empty" in w.clew("plan", "--from", "-", *w.agent_flags).exits(2).err
    w.clew("plan", "--from", "-", *w.agent_flags, stdin="\ufeff\x1b[1mISSUE-MARK\x1b[0m wants tags\r\n").exits(0)
    assert "\nISSUE-MARK wants tags" in w.calls("plan")[0].prompt and "Add tags" in w.read()
