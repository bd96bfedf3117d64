import json
import os
from importlib.util import find_spec
from pathlib import Path

import pytest

from clew.memory import Memory
from clew.memory.search import embedder

from support.world import FAKE_KEY, require

HUB = {name: value for name, value in os.environ.items() if name.startswith(("HF_", "SSL_", "REQUESTS_"))}
HUB.setdefault("HF_HOME", str(Path.home() / ".cache/huggingface"))
NOTES = {
    "memory/2026-03-03.md": "# 2026-03-03\n\n- Refunded the duplicate charge\n- Renamed getUserName in HTTPServer\n",
    "memory/2026-04-09.md": "# 2026-04-09\n\n- Refunded a late parcel\n- 今天修复了数据库连接问题\n"
    "- Chose the café config\n",
    "memory/2026-06-20.md": "# 2026-06-20\n\n- Tuned max_retry_count\n- The automobile would not start\n",
}


@pytest.fixture
def notes(inside):
    for path, text in NOTES.items():
        inside.write(path, text)
    return inside


def search(query, limit=5):
    return Memory().search(query, limit, semantic=False)


@pytest.mark.parametrize(
    ("query", "day"),
    [
        *(("the refund on March 3rd, 2026", "03-03"), ("refunds in April", "04-09"), ("refund 1 Mar 2026", "03-03")),
        *(("what happened on 2026-06-20", "06-20"), ("user name", "03-03"), ("getusername", "03-03")),
        *(("http server", "03-03"), ("maxRetryCount", "06-20"), ("数据库", "04-09"), ("库", "04-09")),
        *(("cafe", "04-09"), ("what did we choose", "04-09"), ("configuration", "04-09"), ('"parcel (AND *', "04-09")),
    ],
)
def test_the_right_log_comes_first(notes, query, day):
    assert search(query)[0].path == f"memory/2026-{day}.md"


@pytest.mark.parametrize("query", ["", "?!", "zebra", "\0\udcff", "February 31"])
def test_nothing_matches(notes, query):
    assert search(query) == []


def test_a_hit_is_the_best_passage_of_its_file(notes):
    notes.write("memory/2020-01-01.md", "- a parcel of filler words\n" * 3_000 + "\n\n- other\n- walrus parcel\n")
    hits = json.loads(notes.clew("memory", "search", "walrus", "--json", "--no-semantic").exits(0).out)
    assert hits == [
        {"path": "memory/2020-01-01.md", "line": 3_004, "text": "- walrus parcel", "score": 0, "retired": False}
    ]
    assert len(search("parcel")) == 2 and len(search("parcel", 1)) == 1


def test_in_a_large_memory_a_common_word_neither_hides_a_rare_one_nor_is_lost(notes):
    for n in range(1_100):
        notes.write(f"memory/topics/{n}.md", "- deployed again\n")
    assert search("deployed parcel")[0].path == "memory/2026-04-09.md" and len(search("deployed zebra", 60)) == 60


def test_the_index_follows_the_files_and_can_be_lost(notes):
    assert search("parcel")
    notes.write("memory/2026-04-09.md", NOTES["memory/2026-04-09.md"].replace("parcel", "letter"))
    notes.sh("rm memory/2026-03-03.md")
    assert not search("parcel") and not search("duplicate") and search("letter")
    (index,) = (notes.repo / ".git/clew").glob("*.db")
    index.write_bytes(b"damaged" * 999)
    assert search("letter")
    notes.sh("rm -r .git/clew; touch .git/clew")
    assert search("letter")


def test_a_secret_reaches_neither_hits_nor_the_index(notes):
    notes.write("TOOLS.md", f"deploy with {FAKE_KEY}\n")
    assert search("deploy")[0].text == "deploy with [masked]" and not notes.sh("grep -rli Zq7Lm2 .git")


def test_without_its_model_search_says_so_and_uses_text(notes):
    require(find_spec("onnxruntime"), "the `semantic` extra is not installed")
    notes.env["CLEW_EMBEDDING_MODEL"] = str(notes.side)
    ran = notes.clew("memory", "search", "parcel").exits(0)
    assert "late parcel" in ran.out and "text only" in ran.err
    assert "CLEW_EMBEDDING_MODEL" in notes.clew("memory", "search", "parcel", "--semantic").exits(2).err


@pytest.mark.outside
def test_meaning_finds_a_note_that_shares_no_word(notes):
    require(find_spec("onnxruntime"), "the `semantic` extra is not installed")
    notes.env |= HUB
    ran = notes.clew("memory", "search", "broken car", "--json")
    require("text only" not in ran.err, "the embedding model cannot be downloaded")
    assert json.loads(ran.exits(0).out)[0]["text"] == "- The automobile would not start" and not search("broken car")


@pytest.fixture
def decisions(inside):
    for text in ("Invoices are stored in Postgres", "Sessions are stored in Redis", "The newsletter runs on Quillpost"):
        Memory().add("decision", text)
    return inside


def test_each_entry_of_a_file_is_a_hit_on_its_own_line(decisions):
    hits, lines = search("sessions stored"), decisions.read("MEMORY.md").split("\n")
    assert [hit.text.split()[-1] for hit in hits] == ["Redis", "Postgres"]
    assert all(lines[hit.line - 1].startswith(hit.text) for hit in hits)


def test_a_logs_hit_starts_on_the_line_that_matches(notes):
    notes.write("memory/2020-01-01.md", "- Invoices are stored\n- Sessions are stored\n")
    assert (search("sessions stored")[0].line, search("sessions stored")[0].text) == (2, "- Sessions are stored")


@pytest.mark.parametrize("query", ["postg", "invo", "which database has the invoices", "db"])
def test_the_start_of_a_word_or_a_related_word_matches(decisions, query):
    assert "Postgres" in search(query)[0].text


def test_a_retired_entry_is_marked_and_last_and_leads_to_its_successor(decisions):
    Memory().add("log", "The newsletter runs on Quillpost")
    Memory().add("decision", "Campaigns go out through Mailbarn", replaces="Quillpost")
    current, retired = search("Quillpost")
    assert "Mailbarn" in current.text and not current.retired
    assert retired.retired and "(retired)" in str(retired) and retired.score <= current.score


def test_a_list_that_is_cut_says_so(decisions):
    assert "More entries match" in decisions.clew("memory", "search", "stored", "-n", "1", "--no-semantic").out
    assert "More entries match" not in decisions.clew("memory", "search", "stored", "-n", "2", "--no-semantic").out


@pytest.mark.outside
def test_the_model_reads_256_tokens():
    require(find_spec("onnxruntime"), "the `semantic` extra is not installed")
    model, start = embedder.load(retry=True), "the " * 200
    assert model.pack([start + "car"]) != model.pack([start + "cake"])
    assert model.pack([start * 2 + "car"]) == model.pack([start * 2 + "cake"])
