"""Jobs larger than any context, other tools' plans, and loops without a plan."""

import json
import re

from support.world import HONEST, boxes, plan

NOTE_TAKER = f"""if [ $CLEW_ROLE = extract ]; then mkdir -p "$(dirname "$CLEW_OUTPUT")"
  echo "NOTE-MARK $CLEW_ITEM" > "$CLEW_OUTPUT"; basename "$CLEW_OUTPUT" > "$SIDE/note"; echo "Result: done"; else {HONEST}; fi"""
EACH = "- [ ] Summarise {item}\n  - For each: `docs/*.md`\n  - Verify: `test -s {item}.sum`\n"
SUMMARISER = 'wc -c < "$CLEW_ITEM" > "$CLEW_ITEM.sum"; echo "Result: done"'


def lines(name, count):
    return "".join(f"src-{name}-{i}-end\n" for i in range(count))


def test_for_each(w):
    names = ["a.md", "with space.md", "it's $(touch pwned).md", "数据.md"]
    w.setup(plan(EACH), SUMMARISER, {f"docs/{name}": "text\n" for name in names})
    w.run().exits(0)
    assert sorted(call.item for call in w.calls()) == sorted(f"docs/{name}" for name in names)
    w.sh("echo new > docs/new.md; echo changed >> docs/a.md; git add -A; git commit -qm more")
    w.run().exits(0)
    assert sorted(call.item for call in w.calls()[4:]) == ["docs/a.md", "docs/new.md"] and not w.sh(
        "find . -name pwned"
    )


def test_one_bad_item_does_not_stop_the_rest(w):
    script = f'case "$CLEW_ITEM" in docs/[acd].md) {SUMMARISER};; *) echo "Result: partial";; esac'
    w.setup(plan(EACH), script, {f"docs/{name}.md": "text\n" for name in "abcd"})
    w.run().exits(3)
    assert len(w.sh("git ls-files '*.sum'").split()) == 3


def test_oversized_phase_is_refused(w):
    w.setup(plan("- Sources: `docs/*`\n" + boxes(1)), NOTE_TAKER, {"docs/a": lines("a", 7000)})
    assert "map-reduce" in w.run().exits(2, 3).text and not w.calls(None)


def test_extract_then_assemble(w):
    w.setup(plan("- Sources: `docs/*`\n- Context: extract\n" + boxes(1)), NOTE_TAKER, {"docs/a": lines("a", 4000)})
    w.run().exits(0)
    assert [call.role for call in w.calls(None)] == ["extract", "work"] and "src-a-77-end" not in w.calls()[0].prompt
    assert any(mark in w.calls()[0].prompt for mark in ("NOTE-MARK", (w.side / "note").read_text().strip()))


def test_map_reduce_reads_every_line_once(w):
    files = {"docs/big": lines("big", 8000), **{f"docs/s{i}": lines(f"s{i}", 400) for i in range(24)}}
    w.setup(plan("- Sources: `docs/*`\n- Context: map-reduce\n" + boxes(1)), NOTE_TAKER, files)
    w.run().exits(0)
    seen = [re.findall(r"src-\w+-\d+-end", call.prompt) for call in w.calls("extract")]
    assert len({line for chunk in seen for line in chunk}) == 8000 + 24 * 400 and max(map(len, seen)) <= 3000
    assert sum(map(len, seen)) == 8000 + 24 * 400
    assert "src-" not in w.calls()[0].prompt


def test_prompt_loop(w):
    script = 'echo x >> count; echo "Result: partial"'
    w.setup("unused\n", script, {"PROMPT.md": "Add ONE line.\n"})
    w.clew("loop", "PROMPT.md", "--name", "grow", "--until", '[ "$(wc -l < count)" -ge 5 ]', *w.agent_flags).exits(0)
    assert len(w.calls()) == 5 and all("Add ONE line." in call.prompt for call in w.calls())
    assert json.loads(w.read("docs/loops/grow/state.json")) and w.read("docs/loops/grow/progress.md")
    w.clew("loop", "PROMPT.md", "--name", "endless", *w.agent_flags).exits(4)
    assert len(w.calls()) == 5 + 8


def test_next_and_done_by_hand(w):
    w.setup(plan(boxes(2)))
    assert "out/t1" in w.clew("next").exits(0).out
    w.clew("done")
    assert w.states() == ["open", "open"]
    w.clew("next").exits(0)
    w.sh("mkdir -p out; echo ok > out/t1")
    w.clew("done").exits(4)
    assert w.states() == ["done", "open"] and w.made() == 1
