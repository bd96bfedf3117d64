import re
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from datetime import date

import click
import pytest
from hypothesis import given
from hypothesis import strategies as st

from clew.base.errors import ClewError
from clew.cli.commands.memory import command
from clew.memory import Memory
from clew.memory.kinds import KINDS
from clew.memory.layout import LAYOUTS
from clew.memory.notes import parse

from support.world import FAKE_KEY

TODAY = date.today()


def everything(w):
    return {path: path.read_bytes() for path in w.repo.rglob("*.md")}


def test_the_command_offers_what_the_model_has():
    def choices(name):
        options = command.commands[name].params
        return next(tuple(option.type.choices) for option in options if isinstance(option.type, click.Choice))

    assert (choices("add"), choices("init")) == (KINDS, LAYOUTS)


@pytest.mark.parametrize("layout", LAYOUTS)
def test_every_kind_is_filed_once_and_briefed(inside, layout):
    memory = Memory()
    memory.init(layout)
    assert memory.check() == [] and "Nothing is recorded yet" in memory.brief()
    for kind in KINDS:
        filed = memory.add(kind, f"The {kind} about walruses")
        assert filed.added and f"The {kind} about walruses" in inside.read(filed.path)
        assert memory.add(kind, f"the {kind} about **walruses**.").added == (kind == "log")
        assert f"The {kind} about walruses" in memory.brief(f"{kind} walruses")
    assert memory.check() == []


def test_init_fills_gaps_and_overwrites_nothing(inside):
    inside.write("memory-bank/project_brief.md", "mine\n")
    assert "memory-bank/projectbrief.md" not in Memory().init()
    assert inside.read("memory-bank/project_brief.md") == "mine\n" and Memory().init("bank") == []
    with pytest.raises(ClewError, match="already has the `bank` layout"):
        Memory().init("journal")


def test_a_package_called_memory_is_not_one(w):
    w.write("memory/README.md", "# The allocator\n")
    assert "clew memory init" in w.clew("memory", "brief").exits(2).err


def test_it_works_outside_git_and_from_a_subfolder(w):
    w.sh("mkdir src; clew memory init; cd src; clew memory add --kind fact 'Ports start at 9000'; rm -rf ../.git")
    assert "9000" in w.read("MEMORY.md") and "9000" in w.clew("memory", "search", "ports", "--no-semantic").out
    assert str(TODAY) in w.clew("memory", "why", "9000").exits(0).out
    w.clew("memory", "check").exits(0)


@pytest.mark.parametrize(("codec", "end"), [("utf-8-sig", "\r\n"), ("utf-16", "\n"), ("utf-8", "\r")])
def test_a_persons_file_keeps_its_bytes(inside, codec, end):
    text = "# Notes\n\n## Lessons Learned\n- one  \n\n---\n\n## Other\nno final line end"
    inside.write("MEMORY.md", text.replace("\n", end).encode(codec))
    Memory().add("lesson", "two")
    wanted = text.replace("one  \n", f"one  \n- {TODAY}: two <!--clew:lesson-->\n")
    assert (inside.repo / "MEMORY.md").read_bytes() == wanted.replace("\n", end).encode(codec)


def test_an_unknown_encoding_is_named_and_never_written(inside):
    inside.write("MEMORY.md", "# Notes\n- café rule\n".encode("latin-1"))
    assert "MEMORY.md:2: this is not valid UTF-8" in Memory().brief()
    assert [(finding.kind, finding.line) for finding in Memory().check()] == [("unreadable", 2)]
    with pytest.raises(ClewError, match=r"MEMORY\.md:2"):
        Memory().add("fact", "more")


def test_an_open_fence_or_comment_hides_no_new_entry(inside):
    inside.write("MEMORY.md", "# M\n## Lessons\n```\nnever closed\n")
    inside.write(f"memory/{TODAY}.md", "<!-- never closed\n")
    Memory().add("lesson", "a <!-- b ``` LESSON")
    Memory().add("log", "LOGGED")
    assert "LESSON" in Memory().brief() and "LOGGED" in Memory().brief() and Memory().resolve("LESSON")


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (f"key {FAKE_KEY}", "secret"),
        ("User: hi\nAssistant: hello\nUser: fix it\nAssistant: done", "transcript"),
        ("```python\n" + "x = 1\n" * 20 + "```", "code dump"),
        ("def f(x):\n    y = g(x)\n    return y\n" * 5, "code dump"),
        ("word " * 2_000, "characters long"),
        (" \n", "empty"),
    ],
    ids=range(6),
)
def test_what_does_not_belong_is_refused(inside, text, cause):
    with pytest.raises(ClewError, match=cause):
        Memory().add("fact", text)
    assert everything(inside) == {}


def test_a_replaced_entry_leaves_briefings_but_not_searches(inside):
    inside.write("MEMORY.md", "# M\n\n## Decisions\n- Mail goes through Beehive\n- Keep this\n")
    inside.write(f"memory/{TODAY}.md", "- 09:00 Mail\n  - Decision: Mail goes through Beehive\n")
    memory = Memory()
    memory.add("decision", "Mail goes through Postbox", replaces="beehive")
    briefing = memory.brief("mail through beehive")
    assert "Postbox" in briefing and "Keep this" in briefing and "Beehive" not in briefing
    assert "Beehive" in inside.read(f"memory/{TODAY}.md")
    assert "memory/archive/retired.md" in [hit.path for hit in memory.search("beehive", semantic=False)]


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("kind", KINDS)
def test_any_entry_can_be_resolved(inside, layout, kind):
    Memory().init(layout)
    Memory().add(kind, "The walrus migration hangs")
    Memory().resolve("walrus")
    assert "walrus" not in Memory().brief(f"{kind} walrus migration")


def test_resolve_takes_one_entry_or_none(inside):
    inside.write("MEMORY.md", "# M\n## Blockers\n- No VPN for Ana\n- No VPN for Bo\n- Others\n  - disk\n  - quota\n")
    before = everything(inside)
    with pytest.raises(ClewError, match=r"(?s)MEMORY\.md:3.*MEMORY\.md:4"):
        Memory().resolve("no vpn")
    with pytest.raises(ClewError, match="No entry holds"):
        Memory().add("fact", "new", replaces="absent")
    assert everything(inside) == before
    assert Memory().resolve("for bo") == "No VPN for Bo" and Memory().resolve("disk") == "disk"
    assert inside.read("MEMORY.md") == "# M\n## Blockers\n- No VPN for Ana\n- Others\n  - quota\n"


def test_the_cap_archives_only_the_oldest_of_clews_entries(inside):
    mine = "".join(f"- My own note {n} with some more words\n" for n in range(100))
    inside.write("MEMORY.md", f"# M\n\n## Lessons\n{mine}")
    memory = Memory()
    memory.add("constraint", "Never drop a table")
    remarks = [remark for n in range(90) for remark in memory.add("lesson", f"Taught {n} " + "word " * 10).remarks]
    text = inside.read("MEMORY.md")
    assert len(text.split()) < 1_500 and mine in text and "Never drop" in text
    assert "Taught 89 " in text and "Taught 0 " not in text and "memory/archive/" in " ".join(remarks)
    assert sorted(map(int, re.findall(rb"Taught (\d+)", b"".join(everything(inside).values())))) == list(range(90))


def test_the_index_lists_new_sessions_and_files(inside):
    inside.write("memory/INDEX.md", "# I\n\n| File | What |\n|---|---|\n| `notes.md` | Notes |\n\n## Sessions\n")
    inside.write("memory/notes.md", "# Notes\n")
    Memory().add("log", "Built the parser")
    Memory().add("decision", "Parse by hand")
    assert f"sessions/{TODAY}.md): Built the parser" in inside.read("memory/INDEX.md") and Memory().check() == []


WRITER = """
import sys
from clew.memory import Memory
for n in range(int(sys.argv[2])):
    Memory().add(("log", "lesson")[n % 2], f"entry-{sys.argv[1]}-{n}-end " + "word " * 60)
    print(f"entry-{sys.argv[1]}-{n}-end", flush=True)
"""


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.slow
def test_many_writers_and_kills_lose_no_entry(inside, layout):
    Memory().init(layout)

    def write(name):
        killed = name % 2
        command = [sys.executable, "-c", WRITER, str(name), "9999" if killed else "20"]
        with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as writer:
            confirmed = [writer.stdout.readline() for _ in range(20)]
            if killed:
                time.sleep(name / 700)
                writer.kill()
            return "".join([*confirmed, writer.stdout.read()]).split()

    with ThreadPoolExecutor(6) as pool:
        confirmed = {entry for entries in pool.map(write, range(6)) for entry in entries}
    kept = set(re.findall(r"entry-\d+-\d+-end", b"".join(everything(inside).values()).decode()))
    assert len(confirmed) >= 120 and confirmed <= kept


LINES = ["# a", "## Lessons", "- x", "  - y", "", "```", "<!--", "-->", "| a |", "|---|", "text", "---", "1. z"]


@given(st.lists(st.sampled_from(LINES), max_size=12))
def test_entries_never_overlap_or_leave_the_file(lines):
    note = parse("MEMORY.md", "\n".join(lines))
    taken = [line for entry in note.entries for line in range(entry.start, entry.end)]
    assert taken == sorted(set(taken)) and all(line < len(note.lines) for line in taken)


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("kind", ["log", "dead-end", "blocker"])
def test_what_was_retired_can_be_added_again(inside, layout, kind):
    Memory().init(layout)
    Memory().add(kind, "Polling overloads the queue")
    Memory().resolve("Polling")
    Memory().add(kind, "Polling overloads the queue")
    assert "Polling" in Memory().brief()


@pytest.mark.parametrize(
    ("text", "filed"),
    [
        ("--force is needed", "--force is needed"),
        ("- the first\n- the second", "the first; the second"),
        ("Build with:\n```sh\nmake a\nmake b\n```", "Build with: `make a`, `make b`"),
    ],
)
def test_text_keeps_its_sense_on_one_line(w, text, filed):
    w.clew("memory", "add", "--kind", "fact", text).exits(0)
    assert f": {filed} <!--" in w.read("MEMORY.md")
    w.clew("memory", "resolve", filed).exits(0)


def test_a_transcript_on_one_line_is_refused(w):
    ran = w.clew("memory", "add", "--kind", "log", "User: hi Assistant: hello User: do it Assistant: done").exits(2)
    assert "transcript" in ran.err
