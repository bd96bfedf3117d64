import pytest

from clew.memory import Memory
from clew.memory.layout import LAYOUTS

from support.world import FAKE_KEY

NOTES = "# Memory\n\n## Constraints\n- Never drop a table\n\n## Lessons\n- The walrus cache is obsolete\n"


def job(w, *args):
    return w.clew("memory", *args, *w.agent_flags)


def test_curate_changes_nothing_until_its_diff_is_approved(inside):
    script = (
        'grep -v walrus MEMORY.md > x; mv x MEMORY.md; echo "- Distilled $(cat "$KEY_FILE")" >> MEMORY.md; : > a.py'
    )
    inside.setup("", script, {"MEMORY.md": NOTES, "memory/2024-01-01.md": "- LOGGED\n"})
    shown = job(inside, "curate").exits(0).out
    assert "-- The walrus cache" in shown and "+- Distilled [masked]" in shown and inside.clean()
    job(inside, "curate", "--yes").exits(0)
    (call,) = inside.calls("memory")
    assert "LOGGED" in call.prompt and FAKE_KEY not in inside.read("MEMORY.md") and not (inside.repo / "a.py").exists()
    assert "Distilled" in Memory().brief() and "walrus" not in Memory().brief("walrus cache")
    assert "walrus" in Memory().search("walrus", semantic=False)[0].text


@pytest.mark.parametrize(
    "bulk",
    [
        "- Lesson {} about widgets\n",
        "word{} and some more ",
        "## Empty heading {} x\n",
        "## Day {0} of work\n- did {0}.\n",
    ],
)
def test_curate_ends_under_the_cap_whatever_the_agent_does(inside, bulk):
    inside.setup("", "true", {"MEMORY.md": NOTES + "\n" + "".join(map(bulk.format, range(900)))})
    job(inside, "curate", "--yes").exits(0)
    assert Memory().check() == [] and "Never drop a table" in inside.read("MEMORY.md")
    kept = inside.sh("cat MEMORY.md memory/archive/*")
    assert all(line.strip("# ") in kept for n in range(900) for line in bulk.format(n).splitlines())


def test_curate_loses_no_entry_that_was_added_meanwhile(inside):
    script = f"echo '- new' >> MEMORY.md; cd {inside.repo}; clew memory add --kind fact MEANWHILE"
    inside.setup("", script, {"MEMORY.md": NOTES})
    job(inside, "curate", "--yes").exits(3)
    assert "MEANWHILE" in inside.read("MEMORY.md")


MANIFESTS = {
    "package.json": '{"name": "shop", "description": "Sells hats", "scripts": {"test": "vitest", "lint": "eslint ."}}',
    "pnpm-lock.yaml": "",
    "Makefile": "build:\n\tgo build\n",
    "pyproject.toml": "not [ toml",
}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_bootstrap_files_the_manifests_and_the_agents_notes(inside, layout):
    inside.setup("", 'echo "- **Constraint:** Prices are integers"; echo "Fact: $(cat "$KEY_FILE")"', MANIFESTS)
    assert "read and correct" in job(inside, "bootstrap", "--layout", layout).exits(0).out
    briefing = Memory().brief()
    for said in ("Sells hats", "`pnpm run test`", "`make build`", "Prices are integers", "Filled the memory"):
        assert said in briefing
    assert Memory().check() == [] and "Nothing new" in job(inside, "bootstrap").exits(0).out


def test_bootstrap_needs_no_agent_for_the_manifests(w):
    w.write("Cargo.toml", '[package]\nname = "rope"\n')
    assert "No agent is installed" in w.clew("memory", "bootstrap").exits(0).out and "cargo test" in w.read("TOOLS.md")


ANSWERS = """ls -A > "$SIDE/seen"; cat <<'END'
**Goal:** Selling hats.
Quote: "Sell hats online"
Current state: paying works ("Checkout works on staging")
Commands: make
Quote: `make test`
Blockers: none
Quote: No blockers are recorded.
Next action: refunds
Quote: Build the refund page
END"""


@pytest.fixture(params=LAYOUTS)
def filled(inside, request):
    Memory().init(request.param)
    Memory().add("fact", "Goal: Sell hats online")
    Memory().add("state", "Checkout works on staging")
    Memory().add("tool", "Test with `make test`")
    return inside


def test_handoff_names_a_gap_before_it_calls_an_agent(filled):
    filled.agent(ANSWERS)
    assert "Missing: next action." in job(filled, "handoff").exits(3).out and not filled.calls(None)


@pytest.mark.slow
def test_handoff_believes_only_quotations_that_it_finds(filled):
    Memory().add("state", "Next: Build the refund page")
    filled.agent(ANSWERS)
    job(filled, "handoff").exits(0)
    assert (filled.side / "seen").read_text() == "" and "Sell hats" in filled.calls("handoff")[0].prompt
    filled.agent(ANSWERS.replace("Sell hats online", "Sell caps online").replace("`make test`", "Commands"))
    assert "Missing: goal, commands." in job(filled, "handoff").exits(3).out


def test_curate_asks_afresh_until_a_diff_is_approved(inside):
    script = 'first && N=ONE || N=TWO; echo "- $N" >> MEMORY.md; echo "Summary: added $N"'
    inside.setup("", script, {"MEMORY.md": NOTES})
    assert "The agent says: added ONE" in job(inside, "curate").exits(0).out
    assert "+- TWO" in job(inside, "curate").exits(0).out
    job(inside, "curate", "--yes").exits(0)
    assert inside.read("MEMORY.md") == f"{NOTES}- TWO\n" and len(inside.calls("memory")) == 2


def test_a_next_action_that_the_briefing_leaves_out_is_a_gap(w):
    w.write("MEMORY.md", "# Memory\n")
    w.write("memory/2026-03-03.md", "# 2026-03-03\n\n- 09:00 Started\n  - Next: read it all\n- 10:00 Did more\n")
    w.agent("true")
    assert "read it all" not in w.clew("memory", "brief").out
    assert "Next: …" in w.clew("memory", "handoff", *w.agent_flags).exits(3).out
