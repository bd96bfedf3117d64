"""What the board says is true, and what its buttons do is what they say. The agent reports tokens and cost."""

import json

import pytest
from playwright.sync_api import expect

from clew.learning import insights

from support.world import HANG, WAIT_FOR_GO, boxes, plan, until

pytestmark = pytest.mark.outside

SAY = r"""say() { python3 -c '
import json, sys
text, usage = "\n".join(sys.argv[1:]), {"a-model": {"inputTokens": 1200, "outputTokens": 300, "costUSD": 0.25}}
print(json.dumps({"type": "assistant", "message": {"id": "1", "content": [{"type": "text", "text": text}]}}))
print(json.dumps({"type": "result", "subtype": "success", "is_error": False, "result": text, "total_cost_usd": 0.25, "modelUsage": usage}))' "$@"; }
"""
WORKS = 'work; say "Result: done" "Summary: Wrote $T"'
ASKS = f'grep -q ANSWER-MARK "$CALL.prompt" || {{ say "Result: blocked" "Question: $(cat "$SIDE/question")"; exit; }}; {WORKS}'
HUMAN = "- [ ] Create out/t{}\n  - Verify: human\n"


def begin(w, text, script=WORKS, files=None):
    w.setup(text.replace("# Job\n", "# Job\n- Inspect: no\n"), files=files)
    w.as_claude(SAY + script)
    (w.side / "question").write_text("Which colour?")


def show(page, board, name="plan", query="path=PRD.md"):
    page.goto(f"{board.url}{name}?{query}")


def press(page, name):
    expect(page.locator("body")).not_to_have_class("settling")
    page.get_by_role("button", name=name).first.click()


def test_a_persons_check_is_turned_down_with_a_reason_which_the_timeline_shows(w, board, page):
    begin(w, plan(HUMAN.format(1)), f"echo $CLEW_ITERATION > turn; {WORKS}")
    w.run().exits(3)
    printed = json.loads(w.clew("report", "--json").out)["decisions"][0]["question"].split("`")[1]
    show(page, board)
    expect(page.locator("#totals")).to_contain_text("Tokens1.5k Cost$0.25")
    page.get_by_label("Why 1.1 will not do").fill("The header is cut off")
    press(page, "Turn it down")
    expect(page.locator("#asks")).to_have_count(0)
    w.run().exits(3)
    assert "The header is cut off" in w.calls()[1].prompt and w.passes(printed) and w.states() == ["open"]
    w.run().exits(3)
    show(page, board)
    press(page, "Approve 1.1")
    expect(page.locator("#asks")).to_have_count(0)
    show(page, board, "timeline")
    rows = ["Approve 1.1", "#3", "WHY", "#2", "Turn down the work on 1.1The header is cut off", "#1"]
    expect(page.locator("#steps li")).to_contain_text(rows)


@pytest.mark.parametrize("flags", [[], ["--worktree"]])
def test_a_killed_run_needs_a_person_until_it_is_run_again(w, board, page, flags):
    begin(w, plan(boxes(1)), f"first && {{ {HANG}; }}; {WORKS}")
    runner = w.start(*flags)
    assert until(w.pids)
    runner.kill()
    page.goto(board.url)
    expect(page.locator("#waiting")).to_contain_text("cut off")
    page.locator("#waiting a").click()
    expect(page.locator("h1")).to_contain_text("needs you")
    assert page.locator("#next .command").inner_text() == " ".join(["clew run PRD.md", *flags])
    w.run(*flags).exits(0)
    expect(page.locator("h1")).to_contain_text("complete")


def test_plans_with_one_name_or_one_slug_keep_their_own_iterations(w, board, page):
    twins = {"plans/api-v2.md": plan(boxes(1, 2)), "plans/api/v2.md": plan(boxes(1, 3))}
    begin(w, plan(boxes(1)), 'work; say "On $(git branch --show-current) for $T" "Result: done"', twins)
    for branch in ("one", "two"):
        w.sh(f"git switch -q -c {branch} main")
        w.run().exits(0)
    w.sh("git switch -q one")
    for name in twins:
        w.run(name, "--worktree").exits(0)
    for name, said in {
        "PRD.md": "On one for out/t1",
        "plans/api-v2.md": "for out/t2",
        "plans/api/v2.md": "for out/t3",
    }.items():
        show(page, board, "iteration", f"path={name}&number=1")
        expect(page.locator("details", has_text="Transcript").last).to_contain_text(said)


def test_every_box_and_every_approval_can_be_reached(w, board, page):
    done = "".join(f"- [x] Done {n}\n" for n in range(297))
    approvals = "".join(f"- [ ] Publish {n}\n  - Approval: required\n" for n in range(35))
    long = "".join(f"- [x] Old {n}\n" for n in range(1_200))
    begin(
        w,
        plan(
            f"{done}{boxes(3)}\n### Phase 2: Ask\n- Needs: none\n- Parallel: yes\n{approvals}\n### Phase 3: Long\n{long}"
        ),
    )
    show(page, board)
    expect(page.locator("#phase-1 li")).to_have_count(300)
    press(page, "Approve 2.35")
    expect(page.locator("#asks .decision")).to_have_count(34)
    page.locator("#phase-3 summary").click()
    page.get_by_role("link", name="Show all 1,200").click()
    expect(page.locator(".boxes li")).to_have_count(1_200)


def test_a_general_note_is_only_a_note_and_can_be_withdrawn(w, board, page):
    begin(w, plan(f"- Parallel: yes\n{boxes(1)}{HUMAN.format(2)}"), f"[ $T = out/t2 ] && {{ {WORKS}; exit; }}; {ASKS}")
    w.run().exits(3)
    show(page, board)
    page.get_by_label("Your answer for 1.1").fill("ANSWER-")
    page.get_by_label("A note for the agents").fill("1.2 looks close")
    press(page, "Leave the note")
    expect(page.locator("#notes li")).to_contain_text("1.2 looks close")
    expect(page.get_by_label("Your answer for 1.1")).to_have_value("ANSWER-")
    assert w.states() == ["blocked", "blocked"]
    press(page, "Withdraw")
    expect(page.locator("#notes li")).to_have_count(0)

    w.clew("tell", "--action", "1.1", "ANSWER-MARK").exits(0)
    expect(page.get_by_label("A note for the agents")).to_have_value("ANSWER-")
    w.clew("approve", "1.2").exits(0)
    w.run().exits(0)
    assert "looks close" not in w.calls()[-1].prompt
    press(page, "Leave the note")
    expect(page.locator("#notes li")).to_contain_text("ANSWER-")
    expect(page.locator("h1")).to_contain_text("complete")


def test_each_check_links_to_its_own_diff_after_a_box_is_inserted(w, board, page):
    begin(w, plan("- Parallel: yes\n" + HUMAN.format(1) + HUMAN.format(2)))
    w.run().exits(3)
    w.write("PRD.md", w.read().replace("- [ ] Create out/t1", "- [ ] New\n- [ ] Create out/t1"))
    for number in (1, 2):
        show(page, board)
        page.locator("#asks .decision", has_text=f"Create out/t{number}").get_by_text("See what changed").click()
        expect(page.locator(".file summary")).to_contain_text(f"out/t{number}")


def test_an_answer_to_a_question_that_has_changed_is_refused(w, board, page):
    begin(w, plan(boxes(1)), ASKS)
    w.run().exits(3)
    page.route("**/plan?*", lambda route: route.abort() if (w.side / "away").exists() else route.continue_())
    show(page, board)
    page.get_by_label("Your answer for 1.1").fill("Yes")
    (w.side / "away").touch()
    (w.side / "question").write_text("May I drop the table?")
    w.run("--retry").exits(3)
    (w.side / "away").unlink()
    expect(page.locator("#asks .decision")).to_have_attribute("data-stale", "")
    press(page, "Answer")
    expect(page.get_by_role("status")).to_contain_text("has changed since it was shown")
    expect(page.locator("#asks")).to_contain_text("drop the table")
    assert w.states() == ["blocked"]


def test_a_double_click_decides_one_row_and_an_insight_can_be_taken_back(w, board, page):
    files = {insights.path_of(name): f"---\nstatus: pending\n---\nIt retries {name}.\n" for name in ("gets", "posts")}
    files |= {f".clew/rules/{name}.md": f"---\nstatus: proposed\n---\nBe {name}.\n" for name in ("brief", "tidy")}
    begin(w, plan(boxes(1)), f"{WAIT_FOR_GO}; {WORKS}", files | {"MEMORY.md": "# Memory\n"})

    def click_twice(name, section):
        box = page.get_by_role("button", name=name).first.bounding_box()
        page.mouse.click(box["x"] + 5, box["y"] + 5)
        expect(page.locator(f"#{section} li")).to_have_count(1)
        expect(page.locator("body")).not_to_have_class("settling")
        page.mouse.down(click_count=2)
        page.mouse.up(click_count=2)
        page.reload()
        expect(page.locator(f"#{section} li")).to_have_count(1)

    show(page, board, "rules", "")
    click_twice("Activate", "active")
    runner = w.start()
    assert until(w.calls)
    show(page, board, "insights", "")
    click_twice("Approve", "approved")
    (w.side / "go").touch()
    assert runner.wait(240) == 0 and "It retries" in w.read("MEMORY.md")
    page.reload()
    expect(page.locator("#approved")).to_contain_text("added to the memory by a run")
    press(page, "Take back")
    expect(page.locator("#dismissed li")).to_have_count(1)
    assert "It retries" not in w.read("MEMORY.md")


def test_a_rule_that_is_decided_during_a_worktree_run_reaches_it(w, board, page):
    rules = {".clew/rules/old.md": "OLD-RULE\n", ".clew/rules/new.md": "---\nstatus: proposed\n---\nNEW-RULE\n"}
    begin(w, plan(boxes(2)), f"{WAIT_FOR_GO}; {WORKS}", rules)
    runner = w.start("--worktree")
    assert until(w.calls)
    show(page, board, "rules", "")
    press(page, "Retire old")
    expect(page.locator("#retired")).to_contain_text("OLD-RULE")
    press(page, "Activate new")
    expect(page.locator("#active")).to_contain_text("NEW-RULE")
    (w.side / "go").touch()
    assert runner.wait(240) == 0
    assert [("OLD-RULE" in call.prompt, "NEW-RULE" in call.prompt) for call in w.calls()] == [
        (True, False),
        (False, True),
    ]
    assert w.passes(w.output().partition("To merge it: ")[2].partition("\n")[0]) and w.made() == 2


@pytest.mark.parametrize("obstacle", ["dirty", "busy"])
def test_an_answer_that_must_wait_is_shown_and_needs_nobody(w, board, page, obstacle):
    begin(
        w,
        plan(boxes(1)),
        f"[ $T = out/t2 ] && {{ {WAIT_FOR_GO}; {WORKS}; exit; }}; {ASKS}",
        {"plans/b.md": plan(boxes(1, 2))},
    )
    w.run().exits(3)
    if obstacle == "dirty":
        w.write("scratch", "x")
    else:
        runner = w.start("plans/b.md")
        assert until(lambda: len(w.calls()) == 2)
    show(page, board)
    page.get_by_label("Your answer for 1.1").fill("ANSWER-MARK")
    press(page, "Answer")
    expect(page.locator("#asks")).to_contain_text("Your answer: ANSWER-MARK")
    expect(page.locator("h1")).to_contain_text("paused")
    assert "Kept for" in page.evaluate("told")
    page.goto(board.url)
    expect(page.locator("#waiting")).to_have_count(0)
    w.sh('rm -f scratch; touch "$SIDE/go"')
    assert obstacle == "dirty" or runner.wait(240) == 0
    w.run().exits(0)


def test_a_huge_refused_attempt_is_counted_named_and_folded(w, board, page):
    check = "- [ ] Fix it\n  - Verify: `seq 500; false`\n"
    begin(
        w, plan(check), 'seq -f "a line of some length, number %090g" 5000 > a-big; echo z > z-last; say "Result: done"'
    )
    w.run("--once").exits(4)
    show(page, board, "iteration", "path=PRD.md&number=1")
    expect(page.locator(".file summary")).to_have_text(["a-big +5,000 −0", "z-last +1 −0"], use_inner_text=True)
    expect(page.locator(".file[open]")).to_have_count(1)
    expect(page.get_by_text("earlier lines")).to_be_visible()
    assert page.evaluate("document.documentElement.scrollHeight") < 2_000


def test_rules_show_their_evidence_and_their_faults(w, board, page):
    files = {
        ".clew/rules/good.md": "---\nstatus: proposed\nevidence:\n- 'abc1234 PRD.md 1.1: QUOTE-MARK'\n---\nBe brief.\n",
        ".clew/rules/bad.md": "---\nstatus: sometimes\n---\nx\n",
        ".clew/rules/long.md": "word " * 1_000,
    }
    begin(w, plan(boxes(1)), files=files)
    show(page, board, "rules", "")
    expect(page.locator("#proposed")).to_contain_text("QUOTE-MARK")
    expect(page.locator("#faults")).to_contain_text("bad.md")
    expect(page.locator("#left-out")).to_contain_text("4,999 bytes")
    expect(page.locator("#active")).to_have_count(0)
    assert "Be brief." in w.clew("rules").exits(2).out


def test_memory_is_a_page_and_each_script_runs_its_own_way(w, board, page):
    memory = "# Memory\n\n## Decisions\n\n- Use **tabs** <img src=x> <!--clew:decision-->\n\n| A | B |\n|---|---|\n| 1 | 2 |\n"
    begin(w, plan("- [ ] כתוב את `a.md` ואז בדוק!\n"), files={"MEMORY.md": memory})
    show(page, board, "memory-file", "file=MEMORY.md#line-5")
    expect(page.locator(".document li")).to_have_text("Use tabs <img src=x>")
    expect(page.locator(".document strong, .document td")).to_have_text(["tabs", "1", "2"])
    expect(page.locator(".document li :target")).to_have_count(1)
    page.get_by_text("Show the source").click()
    expect(page.locator(".source")).to_contain_text("**tabs**")
    show(page, board)
    places = """node => [node.firstChild, node.lastChild].map((text) => {
      const range = document.createRange(); range.selectNode(text); return range.getBoundingClientRect().x })"""
    first, last = page.locator(".boxes bdi").evaluate(places)
    assert first > last


def test_a_loop_has_a_row_and_a_page_while_it_runs_and_afterwards(w, board, page):
    begin(
        w,
        plan(boxes(1)),
        f'{WAIT_FOR_GO}; touch made; say "Result: done" "Summary: Made it"',
        {"tidy.md": "Tidy up.\n"},
    )
    runner = w.start("tidy.md", "--until", "test -e made", command="loop")
    page.goto(board.url)
    row = page.locator(".plans li", has_text="Loop tidy")
    expect(row).to_contain_text("running")
    (w.side / "go").touch()
    assert runner.wait(240) == 0
    expect(row).to_contain_text("$0.25")
    row.get_by_role("link").click()
    expect(page.locator("h1")).to_contain_text("complete")
    expect(page.locator("#changes")).to_contain_text("Made it")
