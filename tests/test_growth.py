"""What grows with a long job, or arrives large, stays within stated limits."""

import os

import pytest

from clew.checks import weakening

from support.world import HONEST, boxes, plan


def test_blank_lines_in_a_test_file_take_linear_time():
    """With a quadratic pattern this would take hours."""
    texts = dict.fromkeys(("tests/test_a.py", "src/lib.rs"), "#[test]" + "\n" * 2_000_000)
    assert not list(weakening.removed_tests(texts, texts))
    assert not list(weakening.changed_inline_tests(texts, texts, with_doctests=True))


@pytest.mark.parametrize(("setting", "packs"), [("true", 1), ("git config gc.auto 0", 0)])
def test_loose_objects_are_packed_unless_the_person_has_turned_that_off(w, setting, packs):
    w.setup(plan(boxes(1)), HONEST, {"data": os.urandom(5_000_000)})
    w.sh(setting)
    w.run().exits(0)
    assert len(list(w.repo.glob(".git/objects/pack/*.pack"))) == packs


@pytest.mark.parametrize(
    ("text", "limit"), [("x" * 10_000_001, "10 MB"), ("- a\n" * 200_001, "200,000 lines")], ids=["bytes", "lines"]
)
def test_a_giant_memory_file_is_refused_by_name(w, text, limit):
    w.setup(plan(boxes(1)), files={"MEMORY.md": text})
    for command in (
        ["memory", "brief"],
        ["memory", "search", "a"],
        ["memory", "add", "--kind", "fact", "b"],
        ["run", *w.agent_flags],
    ):
        assert f"MEMORY.md has more than {limit}" in w.clew(*command).exits(2).err
    assert limit in w.clew("memory", "check").out and not w.calls()
