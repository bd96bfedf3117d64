"""`Items` in a plan's text."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from clew.plan import PlanFile, lists
from clew.plan.lint import lint
from clew.plan.lists import Item

BOX = "- [ ] Write {slug}.md\n"


@pytest.mark.parametrize(
    "written",
    [
        "Items: Austin, São Paulo",
        "**Items:** Austin, and São Paulo.",
        "Items: `Austin`, `São Paulo`",
        'Items: "Austin"; “São Paulo”',
        "Items: Austin,\n    São Paulo",
        "Items:\n    - Austin\n    - **São Paulo**",
    ],
)
def test_each_way_to_write_them(written):
    assert PlanFile(f"{BOX}  - {written}\n").outline.actions[0].fields.items == ("Austin", "São Paulo")


@pytest.mark.parametrize(
    "written", ["Items: Paris, TX; Rome", 'Items: "Paris, TX", Rome', "Items:\n    - Paris, TX\n    - Rome"]
)
def test_a_name_with_a_comma(written):
    assert PlanFile(f"{BOX}  - {written}\n").outline.actions[0].fields.items == ("Paris, TX", "Rome")


@pytest.mark.parametrize(
    ("name", "slug"),
    [("São Paulo", "sao-paulo"), ("Łódź", "lodz"), ("Gießen", "giessen"), ("../A & B/", "a-b"), ("東京", "東京")],
)
def test_slugs(name, slug):
    assert lists.slug_of(name) == slug


VALUES = st.lists(st.sampled_from(["a", " ", "`", "\n", "- [ ] ", "Run: ", "<!--", '"', "\\", " =", "{slug}", ","]))
VALUES = VALUES.map("".join).map(lists.tidy)


@settings(derandomize=True, database=None, deadline=None)
@given(VALUES.filter(bool), VALUES)
def test_any_value_stays_text(name, venue):
    plan = PlanFile("- [ ] See {item} at {Venue}\n  - Items from: `l.csv`\n")
    plan = plan.nest({plan.outline.actions[0]: [f"[ ] {Item(name, {'venue': venue}).written}"]})
    [_, child] = PlanFile(plan.encode().decode()).outline.actions
    assert (child.text, child.run, child.checks) == (f"See {name} at {venue}", None, ())


@pytest.mark.parametrize(
    ("text", "said"),
    [
        (BOX + "  - Items: São Paulo, Sao paulo\n", "error: “São Paulo” and “Sao paulo” have the same slug"),
        (BOX + "  - Items: a, ???\n", "no letter or digit"),
        ("- [ ] Write {item}\n  - For each: Austin, São Paulo\n", "write `Items`"),
        ("- [ ] Write {item}\n  - For each: `Austin`, `Boston`\n", "write `Items`"),
        ("- [ ] Write {city}.md\n  - Items: a, b\n", "Nothing fills in `{city}`"),
        (BOX + "  - For each: `*.md`\n", "Nothing fills in `{slug}`"),
        (BOX + "  - Items: a, b and c\n", "“b and c” is taken for one item"),
        (BOX + "  - Items:\n    - a\n      - be brief\n    - b\n", "goes to the agent of every item"),
        ("- [ ] Write {item}\n  - For each: `cities.csv`\n", "write `Items from`"),
        (BOX + "  - Items: cities.csv\n", "write `Items from`"),
        ("- [ ] Add a shop\n  - Items: sword, shield\n", "does not say where the item comes in"),
        ("- [ ] Do {item}\n  - For each: `*.md`\n  - Items: a, b\n", "its list has no effect"),
    ],
)
def test_lint(text, said):
    assert any(said in problem.describe("P") for problem in lint(PlanFile(text)))


def test_braces_that_are_code_are_left_alone():
    plan = PlanFile(BOX + "  - Items: a, b\n  - Verify: `awk '{print}' {slug}.md ${HOME}`\n")
    assert not lint(plan)
    assert plan.outline.actions[0].stand_in(Item("A")).checks[0].text == "awk '{print}' a.md ${HOME}"


@pytest.mark.parametrize("heading", ["Price (€)", "Paid?", "Owner's name", "2024"])
def test_any_heading_can_be_a_placeholder(heading):
    box = PlanFile(f"- [ ] See\n  - Items from: `l.csv`\n  - Verify: `test {{a'b}}' {{{heading}}}`\n").outline.actions[
        0
    ]
    assert heading in box.placeholders()
    assert (
        box.stand_in(Item("a", {lists.column_key(heading): "x y"})).fill(box.fields.checks[0].text, True)
        == "test {a'b}' 'x y'"
    )


@pytest.mark.parametrize(
    ("written", "names"),
    [
        ("$1,000 prize, Washington (DC, USA)", ("$1,000 prize", "Washington (DC, USA)")),
        ("\n    - Austin\n    - [x] Boston\n    - Denver", ("Austin", "Denver")),
    ],
)
def test_no_name_is_cut_or_dropped(written, names):
    assert PlanFile(f"{BOX}  - Items: {written}\n").outline.actions[0].fields.items == names
