"""Whole runs over `Items`, and what a stop does to a list."""

import pytest

from support.world import DONE, boxes, plan

PAGES = "- [ ] Write {slug}.md at {Venue}\n  - Items from: `cities.csv`\n  - Verify: `grep -qF -- {Venue} {slug}.md`\n"
WRITE = 'echo "$CLEW_ACTION" > "$(grep -oE "[a-z-]+[.]md" <<<"$CLEW_ACTION")"' + DONE
CITIES = "City,Venue\nAustin,Hall\nRome,Forum\nOslo,Quay\n"
BUSY = 'echo $CLEW_ITERATION >> notes.txt; [ -n "$T" ] && work' + DONE


def edit_list(w, text):
    w.write("cities.csv", text)
    w.sh("git commit -qam 'Edit the list'")


def test_values_are_quoted_and_each_prompt_has_the_other_items(w):
    w.setup(plan(PAGES), WRITE, {"cities.csv": "City;Venue\nCoeur d'Alene;$(touch ran)\nSão Paulo;`touch ran`\n"})
    w.run().exits(0)
    assert [call.item for call in w.calls()] == ["Coeur d'Alene", "São Paulo"]
    assert "- Coeur d'Alene (coeur-d-alene), done" in w.calls()[1].prompt
    assert w.evidence() == ["verified"] * 3 and not w.sh("ls; git log --name-only --format=").count("ran")


def test_a_long_list_is_cut_to_the_nearest_items(w):
    w.setup(
        plan("- [ ] Write {slug}.md\n  - Items from: `l.txt`\n"),
        files={"l.txt": "".join(f"Town {n}\n" for n in range(900))},
    )
    prompt = w.run("--dry-run").exits(0).out
    assert "- Town 1 (town-1)" in prompt and "Town 500" not in prompt and "more, in PRD.md" in prompt


def test_a_batch_is_given_each_row(w):
    w.setup(plan(PAGES + "  - Batch: 2\n"), files={"cities.csv": CITIES})
    prompt = w.run("--dry-run").exits(0).out
    assert "Write rome.md at Forum" in prompt and "2 iterations" in prompt


def test_the_plan_follows_a_list_that_a_person_edits(w):
    w.setup(plan(PAGES), WRITE, {"cities.csv": CITIES})
    w.run("--once").exits(4)
    edit_list(w, "City,Venue\nAustin,Dome\nRome,Forum\nBern,Bridge\n")
    w.run().exits(0)
    assert [call.item for call in w.calls()] == ["Austin", "Austin", "Rome", "Bern"] and "Dome" in w.read("austin.md")
    assert w.states() == ["done", "done", "done", "skipped", "done"]
    edit_list(w, w.read("cities.csv") + "Oslo,Quay\n")
    w.run().exits(0)
    assert w.states() == ["done"] * 5


@pytest.mark.parametrize(
    ("content", "said"),
    [
        ("City,Venue\nRome,a\nROME,b\n", "“Rome” (line 2) and “ROME” (line 3)"),
        ("City,Hall\nRome,a\n", "columns are City, Hall"),
    ],
)
def test_a_bad_list_is_refused_before_anything_is_spent(w, content, said):
    w.setup(plan(boxes(1) + PAGES), files={"cities.csv": content})
    for command in (["lint"], ["run", "--dry-run"], ["run"]):
        assert said in w.clew(*command).exits(2).text
    assert not w.calls(None)


def test_a_list_that_changes_during_an_action_waits_for_a_person(w):
    w.setup(plan(PAGES), "first && sed -i s/Rome/Bern/ cities.csv; " + WRITE, {"cities.csv": CITIES})
    for _ in range(2):
        assert "It adds Bern; drops Rome." in w.run().exits(3).text
    w.clew("tell", "--action", "1.1", "Yes").exits(0)
    w.run().exits(0)
    assert [call.item for call in w.calls()] == ["Austin", "Oslo", "Bern"]


def test_an_agent_may_fill_in_a_column_that_the_box_does_not_use(w):
    w.setup(
        plan(PAGES),
        'sed -i "/^$CLEW_ITEM/s/$/done/" cities.csv; ' + WRITE,
        {"cities.csv": "City,Venue,State\nRome,Forum,\nOslo,Quay,\n"},
    )
    w.run().exits(0)
    assert w.read("cities.csv").count("done") == 2


def test_an_earlier_action_may_make_the_list(w):
    w.setup(plan("- [ ] Make the list\n  - Run: `printf 'City,Venue\\nRome,Forum\\n' > cities.csv`\n" + PAGES), WRITE)
    w.run().exits(0)
    assert "Forum" in w.read("rome.md")


@pytest.mark.parametrize(
    ("text", "files"),
    [
        ("- [ ] Port {item}\n  - For each: `out/*`\n" + boxes(1, 2) + "- [ ] Sum up\n", {"out/t1": "old"}),
        (
            "- [ ] Join {item}\n  - For each: `in/*`\n  - Run: `rm -f in/b; cp {item} {stem}`\n",
            {"in/a": "a", "in/b": "b"},
        ),
        ("- Sources: `out/*`\n- Context: map-reduce\n" + boxes(2, 2), {"out/t1": "old"}),
        ("- Sources: `big`\n- [ ] Grow it\n  - Run: `seq 4000 > big`\n" + boxes(1), {"big": "1"}),
    ],
    ids=["a later file", "a deleted file", "a new source", "a source that grew"],
)
def test_a_run_that_stops_after_each_iteration_does_the_same_work(w, text, files):
    w.setup(
        plan(text),
        '[ $CLEW_ROLE = extract ] && { mkdir -p "${CLEW_OUTPUT%/*}"; echo a > "$CLEW_OUTPUT"; exit; }\n' + BUSY,
        files,
    )
    start = w.sh("git rev-parse HEAD")
    w.run().exits(0)
    straight = w.status()["actions"]
    w.sh(f"git switch -qc again {start}")
    while w.run("--once").exits(0, 4).code:
        pass
    w.run().exits(0)
    assert w.status()["actions"] == straight
