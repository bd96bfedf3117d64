import pytest

import clew

from support.world import boxes, plan


def test_run_and_load_agree_with_the_commands(inside, capsys):
    inside.setup(plan(boxes(2)))
    events = []
    outcome = clew.run(agent_cmd=inside.agent_flags[1], once=True, on_event=events.append)
    assert (outcome.signal, outcome.exit_code, outcome.iterations) == ("CONTINUE", 4, 1)
    assert events[-1].event == "finished" and capsys.readouterr().out == ""
    loaded = clew.Plan.load("PRD.md")
    assert loaded.to_json() == inside.status() == outcome.status.to_json()
    assert [action.evidence for action in loaded.actions] == ["verified", None]


def test_a_refusal_is_raised(inside):
    with pytest.raises(clew.ClewError, match="no plan"):
        clew.run("absent.md")


def test_every_public_name_exists():
    assert all(getattr(clew, name) for name in clew.__all__) and not hasattr(clew, "nothing")
