import re

import pytest
from playwright.sync_api import expect

from support.browsing import PATIENCE_MS
from support.world import HONEST, boxes, until

pytestmark = pytest.mark.outside

MARKUP = "<img src=x onerror=alert(1)><script>alert(2)</script>"
THREE_WAYS = f"""# Release {MARKUP}

### Phase 1: Ask
{boxes(1)}
### Phase 2: Publish
- Needs: none
- [ ] Publish it
  - Approval: required
  - Run: `echo yes > published`

### Phase 3: Long work
- Needs: none
{boxes(1, start=3)}"""
AGENT = f"""
if [ "$T" = out/t1 ] && ! grep -q TEAL "$CALL.prompt"; then
  printf 'Result: blocked\\nQuestion: Which colour? {MARKUP}\\n'; exit
fi
if [ "$T" = out/t3 ]; then echo "Reading the sources"; until [ -e "$SIDE/go" ]; do sleep .05; done; fi
{HONEST}
"""


def tab_to(page, target):
    for _ in range(60):
        page.keyboard.press("Tab")
        if target.evaluate("node => node === document.activeElement"):
            return
    pytest.fail("The keyboard cannot reach it.")


def test_a_person_watches_answers_and_approves_by_keyboard_and_the_run_finishes(w, board, page):
    w.setup(THREE_WAYS, AGENT)
    page.goto(board.url)
    tab_to(page, page.get_by_role("link", name="Release").first)
    page.keyboard.press("Enter")
    expect(page.locator("#totals")).to_contain_text("0 of 3 done")
    runner = w.start()
    expect(page.locator("#live .now")).to_contain_text("3.1 Create out/t3")
    expect(page.locator("#live .feed")).to_contain_text("Reading the sources")
    expect(page.locator("#asks")).to_contain_text(f"Which colour? {MARKUP}")

    answer = page.get_by_label("Your answer for 1.1")
    tab_to(page, answer)
    page.keyboard.type("TE")
    clock = page.locator("#stop small")
    expect(clock).not_to_have_text(clock.inner_text())  # The page is redrawn in mid-word.
    page.keyboard.type("AL")
    expect(answer).to_have_value("TEAL")
    page.keyboard.press("Control+Enter")
    assert until(lambda: "Sent." in page.evaluate("told"), PATIENCE_MS / 1_000)
    expect(answer).to_have_count(0)

    expect(page.locator("#asks")).to_contain_text("Run: echo yes > published")
    expect(page.locator("body")).not_to_have_class("settling")
    expect(page.locator("#asks .decision").first).to_be_focused()
    page.keyboard.press("Tab")
    expect(page.get_by_role("button", name="Approve 2.1")).to_be_focused()
    page.keyboard.press("Enter")
    expect(page.locator("#asks .tag", has_text="sent")).to_have_count(2)

    (w.side / "go").touch()
    assert runner.wait(240) == 0
    assert w.read("published") == "yes\n"
    expect(page.locator("h1")).to_have_text(f"Release {MARKUP} complete")
    expect(page.locator("#live")).to_have_count(0)

    w.clew("report", "--html", "../report.html").exits(0)
    page.set_viewport_size({"width": 320, "height": 700})
    pages = ("", "plan?path=PRD.md", "timeline?path=PRD.md", "iteration?path=PRD.md&number=1", "memory", "rules")
    for address in (*(board.url + each for each in pages), (w.repo.parent / "report.html").as_uri()):
        page.goto(address)
        assert page.evaluate("document.documentElement.scrollWidth") <= 320, address
        backgrounds = set()
        for scheme in ("light", "dark"):
            page.emulate_media(color_scheme=scheme)
            backgrounds.add(page.evaluate("getComputedStyle(document.body).backgroundColor"))
        assert len(backgrounds) == 2


def test_terms_do_not_change_under_the_reader(w, board, page):
    w.setup(THREE_WAYS)
    page.goto(f"{board.url}plan?path=PRD.md")
    w.setup(THREE_WAYS.replace("echo yes", "echo swapped"))
    card = page.locator("#asks .decision")
    expect(card).to_have_attribute("data-stale", "")
    expect(card).to_contain_text("echo yes")
    expect(page.locator("body")).not_to_have_class("settling")
    page.get_by_role("button", name="Approve 2.1").click()
    expect(page.get_by_role("status")).to_contain_text("has changed since it was shown")
    expect(card).to_contain_text("echo swapped")
    assert w.states()[1] == "blocked"
    board.process.terminate()
    expect(page.get_by_role("alert")).to_have_text(re.compile("out of date"))


def test_it_works_without_scripts(w, board, browser):
    w.setup(THREE_WAYS)
    with browser.new_context(java_script_enabled=False) as context:
        context.set_default_timeout(PATIENCE_MS)
        page = context.new_page()
        page.goto(f"{board.url}plan?path=PRD.md")
        page.get_by_role("button", name="Approve 2.1").click()
        expect(page.locator("#message")).to_contain_text("Approved 2.1.")
