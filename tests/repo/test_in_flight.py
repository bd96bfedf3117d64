"""The crash marker is on disk exactly while the files may differ from the last commit."""

import pytest

from clew.base.events import Events
from clew.base.stopping import Halt
from clew.repo import crash_marker
from clew.repo.git import Repo
from clew.repo.workspace.tree import Workspace

from support.world import boxes, plan


@pytest.fixture
def workspace(inside):
    inside.setup(plan(boxes(1)))
    return Workspace(Repo.open(inside.repo), Events(), family="test")


def test_only_the_outermost_block_removes_it(workspace):
    with workspace.in_flight():
        with workspace.in_flight():
            pass
        assert crash_marker.read(workspace.repo)
    assert not crash_marker.read(workspace.repo)


def test_an_error_leaves_it_for_recovery(workspace):
    with pytest.raises(OSError), workspace.in_flight():
        raise OSError
    assert crash_marker.read(workspace.repo)


def test_an_orderly_stop_saves_what_was_left_and_removes_it(workspace, inside):
    with pytest.raises(Halt), workspace.in_flight():
        inside.write("half-written", "LEFT-MARK")
        raise Halt("CONTINUE", "Asked to.")
    assert not crash_marker.read(workspace.repo)
    assert inside.clean()
    assert inside.has_anywhere("LEFT-MARK")


def test_what_follows_a_commit_is_recovered_from_that_commit(workspace):
    with workspace.in_flight():
        with workspace.in_flight():
            commit = workspace.commit({"new": b"text"}, "Add a file\n")
        assert crash_marker.read(workspace.repo).head == commit
        commit = workspace.commit({"new": b"more"}, "Change it\n")
        with workspace.in_flight():
            assert crash_marker.read(workspace.repo).head == commit
