"""The one markdown reader, as plans, documents, rules and memory files use it."""

import pytest

from clew.base import frontmatter
from clew.base.errors import ClewError
from clew.base.markdown import read_blocks, unclosed_ending
from clew.base.text import split_lines
from clew.memory.notes import parse


def blocks_of(text):
    return read_blocks(split_lines(text), "a.md")


@pytest.mark.parametrize(
    ("text", "first_line"),
    [
        ("---\nname: a\n---\ntext", 3),
        ("---\r# note\rname: a\r...\rtext", 4),
        ("---\n# Title\n- a fact\n---\ntext", 0),
        ("---\nNote: a\n- [ ] box\n---\ntext", 0),
        ("---\nname: a\ntext", 0),
    ],
)
def test_front_matter_is_told_from_two_horizontal_rules(text, first_line):
    assert blocks_of(text)[0].start == first_line


@pytest.mark.parametrize("text", ["---\nstatus: a\n---\nBody", "\n---\r\nstatus: a\r\n...\r\nBody\r\n"])
def test_a_rules_settings_and_body(text):
    assert frontmatter.settings(text, "a.md") == {"status": "a"}
    assert frontmatter.body(text) == "Body"
    assert frontmatter.with_setting(text, "a.md", "status", "b") == text.replace("status: a", "status: b")


def test_only_markdowns_line_ends_count():
    assert [(block.start, block.end) for block in blocks_of("a\u2028b\x0cc\r\r# d\r\n")] == [(0, 1), (2, 3)]


def test_a_block_knows_its_outermost_quote():
    assert [block.quote for block in blocks_of("a\n\n> b\n>\n> > c\n\nd\n\n> e")] == [None, 2, 2, None, 8]


def test_deep_nesting_is_refused_rather_than_dropped():
    with pytest.raises(ClewError, match=r"a\.md:3: lists are nested"):
        blocks_of("a\n\n" + "- " * 60 + "b\n\nthe rest\n")


@pytest.mark.parametrize(
    ("text", "ending"), [("a\n\n~~~~\nb\n", (2, "~~~~")), ("<!-- a\n", (0, "-->")), ("- ```\n  a\n", (2, ""))]
)
def test_what_is_left_open_at_the_end(text, ending):
    assert unclosed_ending(blocks_of(text), split_lines(text)) == ending


@pytest.mark.parametrize(
    "entries",
    [
        ["- a\nwrapped", "- b\n  - nested\n\n  more"],
        ["1. a\n  - too little indented", "2. b"],
        ["- a <!--clew:fact-->\n  - nested", "a person's line\nwrapped"],
        ["Run:\n```\n# not a heading\n| not a row\n```", "- b"],
        ["> a\n>\n> - b\n> # c"],
        ["| a | b |", "| c |"],
        ["<rules>", "- a", "- b"],
    ],
)
def test_the_entries_of_a_memory_file(entries):
    parsed = parse("MEMORY.md", "\n".join(entries))
    assert ["".join(parsed.lines[entry.start : entry.end]).rstrip() for entry in parsed.entries] == entries


def test_a_sentence_above_a_horizontal_rule_is_an_entry_and_a_short_title_is_a_heading():
    sentence = "The service must never be restarted while a migration is running."
    parsed = parse("MEMORY.md", f"Blockers\n---\n{sentence}\n---\n")
    assert [(entry.text, entry.kind) for entry in parsed.entries] == [(sentence, "blocker")]
