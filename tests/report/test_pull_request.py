import json

import pytest

from clew.base.errors import ClewError
from clew.repo.git import Repo
from clew.report.pull_request import check, open_pull_request

from support.hub import URL, add_hub
from support.world import boxes, plan


@pytest.fixture
def hub(inside):
    inside.setup(plan(boxes(2)))
    add_hub(inside)
    return inside


def asked(w):
    return (w.side / "gh").read_text().splitlines()


def pull(owner, body=""):
    return {"url": URL, "body": body, "isDraft": True, "headRepositoryOwner": {"login": owner}}


def test_what_would_fail_later_is_refused_first(hub, monkeypatch):
    def refusal(**more):
        with pytest.raises(ClewError) as caught:
            check(Repo.open(hub.repo), **more)
        return str(caught.value)

    assert "main is the default branch of origin" in refusal()
    check(Repo.open(hub.repo), branch="clew/prd")
    (hub.side / "logged-out").touch()
    assert "gh auth login" in refusal(branch="clew/prd")
    hub.sh("git switch -q --detach")
    assert "HEAD is detached" in refusal()
    hub.sh("git switch -qc work; git remote set-url origin $SIDE/gone")
    assert "must be able to reach origin" in refusal()
    hub.sh("git remote remove origin")
    assert "needs a remote" in refusal()
    monkeypatch.setenv("PATH", str(hub.home))
    with pytest.raises(ClewError, match="not on PATH"):
        check(Repo(hub.repo, hub.repo, hub.repo))


def test_a_draft_is_opened_then_updated_from_a_branch_that_is_not_checked_out(hub):
    hub.run("--worktree", "--once").exits(4)
    (hub.side / "open").write_text(json.dumps([pull("a-stranger")]))
    assert open_pull_request(Repo.open(hub.repo), "PRD.md", "clew/prd") == URL
    assert asked(hub)[-1] == "pr create --head=clew/prd --body-file=- --title=Job --draft"
    first = (hub.side / "body").read_text()
    assert "1 of 2 done" in first

    hub.run("--worktree").exits(0)
    (hub.side / "open").write_text(json.dumps([pull("acme", f"ABOVE\n{first}\nBELOW")]))
    assert open_pull_request(Repo.open(hub.repo), "PRD.md", "clew/prd") == URL
    body = (hub.side / "body").read_text()
    assert body.startswith("ABOVE\n") and body.endswith("\nBELOW")
    assert "2 of 2 done" in body and "1 of 2 done" not in body and "2 iterations in" in body
    assert asked(hub)[-2:] == [
        "api repos/acme/app/pulls/7 --method=PATCH --hostname=github.example --input=-",
        f"pr ready {URL}",
    ]
    assert hub.sh("git -C $SIDE/app.git rev-parse clew/prd main") == hub.sh("git rev-parse clew/prd main")


def test_run_with_pr(hub):
    assert "default branch" in hub.run("--pr").exits(2).err
    assert not hub.calls()
    ran = hub.run("--pr", "--worktree").exits(0)
    assert URL in ran.out and ran.out.endswith("TASK_COMPLETE\n")
    assert asked(hub)[-1] == "pr create --head=clew/prd --body-file=- --title=Job"
    assert "**Complete.** 2 of 2 done" in (hub.side / "body").read_text()


def test_a_push_is_never_forced(hub):
    hub.sh("git switch -qc work; git commit -q --allow-empty -m theirs; git push -q origin work; git reset -q HEAD~")
    hub.sh("git commit -q --allow-empty -m ours; git config remote.origin.push '+refs/heads/*:refs/heads/*'")
    with pytest.raises(ClewError, match="Nothing was forced"):
        open_pull_request(Repo.open(hub.repo), "PRD.md", "work")
    assert hub.sh("git -C $SIDE/app.git log -1 --format=%s work") == "theirs"


def test_from_a_fork_to_a_repository_that_has_no_drafts(hub):
    fork = "git@github.example:mine/app.git"
    hub.sh(f'git branch work; git remote set-url origin {fork}; git config "url.$SIDE/app.git.insteadOf" {fork}')
    (hub.side / "no-drafts").touch()
    assert open_pull_request(Repo.open(hub.repo), "PRD.md", "refs/heads/work") == URL
    assert asked(hub)[-1] == "pr create --head=mine:work --body-file=- --title=Job"
