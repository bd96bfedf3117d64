import re
from dataclasses import replace

from hypothesis import HealthCheck, example, given, settings
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from clew.base import plot
from clew.base.usage import Usage
from clew.engine.jobs.plan.past import PlanHistory
from clew.plan import PlanFile
from clew.repo.journal import Iteration
from clew.report import html, markdown, plots
from clew.report.building import build

from support.world import boxes, plan

MARKUP = (
    *("<script>", "<!--", "</details>", "[a](b)", "![a](b)", "`", "```", "~~~", "|", "\\", "\n", "# ", "- ", "1. "),
    *("**", "_", "@team", "Fixes #12", "a/b#3", "https://example.com/x", "&lt;", "&#64;x", " ", "word", "---", "> "),
)


def report_with(text="word", steps=1, actions=1):
    story = [
        Iteration("PRD.md", n, "1.1", text, "failed", said={"Reason": [text]}, output=f"x{text}", done=0, total=1)
        for n in range(1, steps + 1)
    ]
    report = build(PlanFile(plan(boxes(actions))), PlanHistory(story, set()))
    phase = report.phases[0]
    items = [replace(item, text=text, checks=[text, text]) for item in phase.actions]
    phases = [replace(phase, actions=items, outcome=text)]
    return replace(report, title=text, objective=text, follow_ups=[text], phases=phases)


def parsed(report):
    return MarkdownIt("commonmark").enable(["table", "strikethrough"]).parse(markdown.render(report))


def tags(report):
    return [tag for tag in re.findall(r"<([!/\w-]+)", html.render(report)) if "code" not in tag]


@settings(max_examples=60, deadline=None, derandomize=True, suppress_health_check=[HealthCheck.too_slow])
@given(st.lists(st.sampled_from(MARKUP), min_size=1, max_size=8).map("".join).filter(str.strip))
@example("\\`<script>`")
@example("_https://example.com/x _@team@team")
@example("`a\\|b`")
def test_text_stays_text(text):
    tokens, plain = parsed(report_with(text)), parsed(report_with())
    assert [token.type for token in tokens] == [token.type for token in plain]
    for child in (child for token in tokens for child in token.children or ()):
        assert child.type in ("text", "code_inline", "strong_open", "strong_close", "em_open", "em_close")
        assert child.type != "text" or not re.search(r"(?<!\w)@\w|(?<!&)#\d|https://", child.content)
    assert tags(report_with(text)) == tags(report_with())


def test_a_huge_plan_fits_a_pull_request_and_keeps_what_is_claimed():
    report = report_with("long " * 100, steps=300, actions=1_000)
    actions = report.phases[0].actions
    actions[-1] = replace(actions[-1], state="done", evidence="claimed")
    text = markdown.render(report)
    assert len(text) <= markdown.MAX_CHARACTERS
    assert re.search(r"\| 1\.1000 \|.*claimed", text)
    assert "more, in `clew report --json`" in text


def test_bars_are_to_scale():
    story = [
        Iteration("PRD.md", number, "1.1", "x", result, usage=Usage(cost_usd=cost), total=1)
        for number, result, cost in ((1, "failed", 0.2), (2, "done", 0.4))
    ]
    _, cost, prompt = plots.figures(build(PlanFile(plan(boxes(1))), PlanHistory(story, set())))
    drawn = cost.plot.svg()
    tops = {style: float(y) for style, y in re.findall(r'class="(bars[^"]*)" d="[^V]*V([\d.]+)', drawn)}
    levels = {label: float(y) for y, label in re.findall(r'class="rule" d="M\d+ ([\d.]+)H.*\n.*>(.*)</text>', drawn)}
    assert tops == {"bars": levels["$0.40"], "bars refused": levels["$0.20"]}
    assert (levels["$0.00"], levels["$0.40"]) == (plot.BOTTOM, plot.TOP)
    assert "bars" not in prompt.plot.svg()
    assert prompt.summary == "no agent was called"


def test_a_plot_escapes_its_labels():
    drawn = plot.Plot(range(1), 1, lambda _: "<b>")
    drawn.dots("run", 0, [1])
    assert "<b>" not in drawn.svg(["<b>"])
