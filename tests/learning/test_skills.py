import pytest

from support.world import HONEST, boxes, plan

SKILL = {
    ".agents/skills/style/SKILL.md": "---\nname: style\ndescription: How: to write\n---\nSKILL-MARK\n",
    ".agents/skills/style/cases/dates.md": "Dates\n",
    ".agents/skills/style/__pycache__/x.pyc": "",
}


@pytest.mark.quick
def test_a_skill_goes_into_the_prompts_of_its_phase_and_edits_to_it_show(w):
    script = f"first && echo EDGE-MARK >> .agents/skills/style/SKILL.md; {HONEST}"
    w.setup(plan(f"- Skill: style\n{boxes(2)}### Phase 2: Other\n{boxes(1, 3)}"), script, SKILL)
    w.run().exits(0)
    one, two, other = (call.prompt for call in w.calls())
    assert "SKILL-MARK" in one and "style/cases/dates.md" in one and "x.pyc" not in one and "EDGE-MARK" not in one
    assert "EDGE-MARK" in two and "SKILL-MARK" not in other
    assert "Edited the skill style" in w.read()
    assert "Edited the skill style" in w.clew("log").out
    assert "Mended the skill style" in w.clew("audit").exits(0).out
    assert w.sh("grep -h -A2 '## Skills edited' .clew/audits/*.md").count("Mended the skill style") == 1


def test_a_missing_skill_is_refused_before_any_agent_starts(w):
    w.setup(plan(f"{boxes(1)}### Phase 2: Later\n- Skill: styel\n{boxes(1, 2)}"), files=SKILL)
    refusal = w.run().exits(2).err
    assert "no skill called `styel`" in refusal and "one of: style" in refusal and not w.calls()
