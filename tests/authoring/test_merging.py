import pytest

from clew.authoring.planning import prompts
from clew.authoring.planning.drafting import plan_in
from clew.authoring.planning.merging import EditableText
from clew.base.errors import ClewError
from clew.base.secrets import mask
from clew.plan import PlanFile

from support.world import FAKE_KEY

OTHER_KEY = FAKE_KEY.replace("Zq7", "Yp6")
KEY_BLOCK = "-----BEGIN RSA PRIVATE " + "KEY-----\n" + f"{FAKE_KEY[13:77]}\n" * 3 + "-----END RSA PRIVATE KEY-----\n"


def revised(text, *edit):
    """What becomes of a plan when an agent writes it out again, with one replacement."""
    part = EditableText(PlanFile(text))
    seen = mask(prompts.section("The plan", part.shown)).partition("\n")[2]
    assert seen.strip() == part.shown.strip()
    return part.replaced_by(plan_in(f"<plan>\n{seen.replace(*edit) if edit else seen}\n</plan>")).encode().decode()


@pytest.mark.parametrize(
    "text",
    [
        f"- [ ] a\n  - password = {FAKE_KEY}\n- [ ] b\n  - password = {OTHER_KEY}\n",
        f"- [ ] a\n\n```\n{KEY_BLOCK}```\n",
        "- [ ] a\n\nSummary: keep it small.\n",
        "- [x] a \u2066b\u2069\n- [ ] c",
        "\n\n# T\n- [ ] a\n\f\ntext  \n\n",
        "  - [ ] a\n  - [ ] b\n",
        "# T\r\n\r\n- [ ] a\n\n- [ ] b\r\n",
        "```\nmake\n```\n\n- [ ] a\n\n```\nb\n```\n",
        "# T\n- [ ] a\n\n## Follow-ups\n- one\n\n## Notes\nx\n\n## More\n- [ ] b\n\n## Notes\ny\n",
        "# T\n- [ ] a\n\n## State\n\n### Current Phase\nOne\n",
    ],
    ids=range(10),
)
def test_what_the_agent_leaves_alone_keeps_every_byte(text):
    assert revised(text) == text


def test_a_secret_comes_back_into_a_line_that_was_changed():
    assert revised(f"- [ ] Try {FAKE_KEY}\n", "Try", "Revoke") == f"- [ ] Revoke {FAKE_KEY}\n"


def test_a_tick_never_moves_to_a_new_box_with_the_same_words():
    text = "## A\n- [ ] Build\n## B\n- [x] Run the tests\n## C\n- [ ] Ship\n"
    with pytest.raises(ClewError, match="would get its tick: “Run the tests”"):
        revised(text, "Build", "Build\n- [ ] Run the tests")
    assert revised(text, "Ship", "Ship\n- [ ] Run the tests") == text + "- [ ] Run the tests\n"


def test_a_lost_item_is_named_by_the_box_that_the_agent_saw():
    with pytest.raises(ClewError, match=r"reworded: “Do \{item\}”\."):
        revised("- [ ] Do {item}\n  - For each: `*`\n  - [x] `a`\n  - [x] `b`\n  - [ ] `c`\n", "Do", "Make")
