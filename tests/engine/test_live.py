import os

from clew.base.events import Events
from clew.engine.observers import live
from clew.repo.git import Repo

from support.world import HONEST, WAIT_FOR_GO, boxes, plan, until


def test_a_snapshot_follows_the_events_and_stays_small(w):
    repo = Repo.open(w.repo)
    with live.recorder(repo, "PRD.md") as record:
        emit = Events(record)
        for number, action in enumerate(("1.1", "1.2"), 1):
            emit("iteration", f"Do {action}", iteration=number, action=action, phase="", attempt=1, role="work")
        for _ in range(200):
            emit("activity", "Read " * 200, action="1.1", tokens=1, cost_usd=None)
        emit("activity", "Edit a.py", action="1.2", tokens=50, cost_usd=0.25)
        emit("result", "Did it", action="1.1", result="done", evidence="verified", tokens=9, cost_usd=1.5)
        emit("result", "An event that lacks its fields")
        emit("checking", "pytest")
        assert until(lambda: (run := live.runs(repo).get("PRD.md")) and run.checking == "pytest")
        run = live.runs(repo)["PRD.md"]
        assert [(work.action, work.doing, work.cost_usd) for work in run.work] == [("1.2", "Edit a.py", 0.25)]
        assert (run.lines[-1].outcome, run.lines[-1].text, run.cost_usd) == ("verified", "1.1 Did it", 1.5)
        assert sum(path.stat().st_size for path in repo.store.shared.glob("live/*/*")) < 20_000
    assert live.runs(repo) == {}
    assert not list(repo.store.shared.glob("live/*"))


def test_a_killed_run_is_not_live_and_its_file_is_swept(w):
    w.setup(plan(boxes(1)), f"{WAIT_FOR_GO}; {HONEST}")
    repo, runner = Repo.open(w.repo), w.start()
    assert until(lambda: (run := live.runs(repo).get("PRD.md")) and run.work)
    runner.kill()
    runner.wait()
    (left,) = repo.store.shared.glob("live/*")
    assert live.runs(repo) == {}
    os.utime(left, (0, 0))
    with live.recorder(repo, "PRD.md"):
        assert not left.exists()


def test_a_run_goes_on_where_no_snapshot_can_be_kept(w):
    w.setup(plan(boxes(1)))
    w.write(".git/clew/live", "a file, where the folder should be")
    w.run().exits(0)
    assert live.runs(Repo.open(w.repo)) == {}
