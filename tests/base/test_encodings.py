"""Every command reads a user's file in the same way: Unicode opens, and anything else gets one error that names it."""

import re
from datetime import date

import pytest

from clew.base.errors import ClewError
from clew.base.files import decode

from support.world import HONEST, boxes, plan

WORD = "Привет"
MARKED = ["utf-8", "utf-16-le", "utf-16-be", "utf-32-le", "utf-32-be"]


@pytest.mark.parametrize("text", ["", "a", f"{WORD} 😀\r\n\ufeff"])
@pytest.mark.parametrize(("codec", "mark"), [("utf-8", ""), *((codec, "\ufeff") for codec in MARKED)])
def test_unicode_opens_and_is_saved_the_same_way(codec, mark, text):
    decoded, encoding = decode((mark + text).encode(codec), "a.md")
    assert decoded == text
    assert encoding.encode(text + "é") == (mark + text + "é").encode(codec)


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (f"a\n{WORD}".encode("cp1251"), "a.md:2: this is not valid UTF-8 text (byte 0xcf)."),
        (b"\xef\xbb\xbfa\rb\r\xff", "a.md:3: this is not valid UTF-8 text (byte 0xff)."),
        ("\ufeffЊ\na".encode("utf-16-be") + b"b", "a.md:2: this is not valid UTF-16 text (byte 0x62)."),
        *(("text".encode(codec), "a.md: the file holds NUL bytes") for codec in MARKED[1:]),
        (b"text\0", "a.md: the file holds NUL bytes"),
    ],
)
def test_anything_else_is_refused(data, cause):
    with pytest.raises(ClewError, match=re.escape(cause)):
        decode(data, "a.md")


LOG = f"memory/{date.today()}.md"
SKILL = ".claude/skills/notes/SKILL.md"
SEARCH = ["memory", "search", WORD, "--no-semantic"]
# A file, its text, a command that reads it, and that command's exit code when the file is cp1251.
READERS = [
    ("PRD.md", f"- [ ] {WORD}\n", ["status"], 2),
    ("tasks.json", f'["{WORD}"]', ["import", "tasks.json", "-o", "new.md"], 2),
    (".clew/config.toml", f'commit_prefix = "{WORD}"\n', ["run", "AGENT"], 2),
    ("PROMPT.md", WORD, ["loop", "PROMPT.md", "--until", "test -e out/done", "AGENT"], 2),
    (".clew/rules/greet.md", WORD, ["rules"], 2),
    (SKILL, WORD, ["run", "AGENT"], 2),
    ("MEMORY.md", f"- {WORD}\n", ["run", "AGENT"], 2),
    ("MEMORY.md", f"- {WORD}\n", ["memory", "add", "--kind", "fact", "More"], 2),
    ("MEMORY.md", f"- {WORD}\n", ["memory", "resolve", WORD], 2),
    ("MEMORY.md", f"- {WORD}\n", ["memory", "brief"], 0),
    (LOG, f"- {WORD}\n", ["memory", "brief"], 0),
    (LOG, f"- {WORD}\n", SEARCH, 0),
    ("doc.md", f"# {WORD}\ntext\n", ["check", "headings", "doc.md", WORD], 3),
    ("CLAUDE.md", WORD, ["setup", "claude"], 2),
]
each_reader = pytest.mark.parametrize(
    ("path", "text", "command", "code"), READERS, ids=[f"{row[2][:2]}-{row[0].partition('/')[0]}" for row in READERS]
)


def run_with(w, path, data, command):
    skill = "- Skill: notes\n" if path == SKILL else ""
    w.setup(plan(skill + boxes(1)), f"mkdir -p out; touch out/done; T=${{T:-out/t1}}; {HONEST}", {path: data})
    return w.clew(*(command[:-1] + list(w.agent_flags) if command[-1] == "AGENT" else command))


@each_reader
def test_a_cp1251_file_gets_the_one_error(w, path, text, command, code):
    ran = run_with(w, path, text.encode("cp1251"), command).exits(code)
    assert f"{path}:1: this is not valid UTF-8 text (byte 0xcf)" in ran.text
    assert (w.repo / path).read_bytes() == text.encode("cp1251")
    assert not w.calls()


@each_reader
def test_a_utf16_file_is_read(w, path, text, command, code):
    ran = run_with(w, path, f"\ufeff{text}".encode("utf-16-be"), command).exits(0)
    assert "not valid" not in ran.text
    assert (w.repo / path).read_bytes().startswith(b"\xfe\xff")
    if w.calls() and path != ".clew/config.toml":
        assert WORD in w.calls()[0].prompt


MAP_REDUCE = plan("- Sources: `docs/*`\n- Context: map-reduce\n" + boxes(1))


def note_taker(note):
    """An agent that writes what the command `note` prints as each of its notes."""
    return f'[ $CLEW_ROLE = extract ] || {{ {HONEST}; exit; }}; mkdir -p "${{CLEW_OUTPUT%/*}}"; {note} > "$CLEW_OUTPUT"'


@pytest.mark.quick
def test_a_cp1251_source_gets_the_one_error_and_the_other_sources_are_read(w):
    files = {"docs/old.md": WORD.encode("cp1251"), "docs/wide.md": WORD.encode("utf-16"), "docs/scan": b"%PDF-"}
    w.setup(MAP_REDUCE, note_taker("echo note"), files)
    error = "docs/old.md:1: this is not valid UTF-8 text (byte 0xcf)"
    ran = w.run().exits(0)
    assert error in ran.text
    assert "docs/scan has no text" in ran.text
    assert error in w.calls()[0].prompt
    assert WORD in w.calls("extract")[0].prompt


def test_a_phase_whose_only_source_is_cp1251_is_blocked_with_the_one_error(w):
    w.setup(MAP_REDUCE, files={"docs/old.md": WORD.encode("cp1251")})
    assert "docs/old.md:1: this is not valid UTF-8 text (byte 0xcf)" in w.run().exits(3).text
    assert not w.calls(None)


def test_an_agents_note_that_is_not_utf8_fails_its_attempt_and_the_next_one_is_told(w):
    w.setup(MAP_REDUCE, note_taker("{ [ $CLEW_ATTEMPT = 1 ] && printf '\\317' || echo note; }"), {"docs/a.md": "a"})
    w.run().exits(0)
    assert "this is not valid UTF-8 text (byte 0xcf)" in w.calls("extract")[1].prompt


def test_search_names_an_unreadable_file_every_time_and_finds_the_rest(w):
    w.setup(plan(boxes(1)), files={"MEMORY.md": f"- {WORD}\n", LOG: f"- {WORD}\n".encode("cp1251")})
    for _ in range(2):
        ran = w.clew(*SEARCH).exits(0)
        assert "MEMORY.md:1" in ran.out
        assert f"Not searched: {LOG}:1" in ran.err


@pytest.mark.quick
def test_setup_removes_its_block_from_a_utf16_file_that_the_agent_no_longer_loads(w):
    original = "# Notes\n".encode("utf-16")
    w.write("AGENTS.md", original)
    w.clew("setup", "claude").exits(0)
    w.write("CLAUDE.md", "# Newer\n")
    w.clew("setup", "claude", "--remove").exits(0)
    assert (w.repo / "AGENTS.md").read_bytes() == original
