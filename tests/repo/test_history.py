"""Git history reads the same whatever a person has configured."""

import pytest

from clew.memory import Memory
from clew.repo import journal
from clew.repo.git import Repo, history

SETTINGS = [
    "blame.ignoreRevsFile .not-in-this-project",
    "blame.ignoreRevsFile .git/ignored-commits",
    "color.ui always",
    "diff.orderFile .not-in-this-project",
    "diff.relative true",
    "diff.renames copies",
    "format.pretty oneline",
    "grep.patternType fixed",
    "i18n.logOutputEncoding ISO-8859-1",
    "i18n.logOutputEncoding UTF-16",
    "log.follow true",
    "log.showRoot false",
    "log.showSignature true",
]


@pytest.mark.parametrize("setting", ["user.name T", *SETTINGS])
def test_settings_change_nothing(inside, setting):
    inside.setup("", files={"MEMORY.md": "# M\n- `app/old.py` is the café\n", "app/old.py": "one\n"})
    iteration = journal.Iteration("café.md", 1, "1.1", "Rename it", "done", rules=["tidy"])
    inside.write(inside.side / "message", history.message("Déplacer", "", iteration.trailers()))
    inside.write("MEMORY.md", "# M\n- `app/old.py` is the naïve café\n")
    inside.sh("git mv app/old.py app/new.py; git commit -qaF $SIDE/message; git rev-parse HEAD > .git/ignored-commits")
    second, first = inside.sh("git rev-list HEAD").split()
    inside.sh(f"git config {setting}")
    repo = Repo.open(inside.repo)
    in_app = Repo(inside.repo / "app", repo.git_dir, repo.common_dir)

    assert [(commit.subject, commit.files) for commit in history.commits(in_app, files=True)] == [
        ("Déplacer", ["MEMORY.md", "app/new.py", "app/old.py"]),
        ("start", ["MEMORY.md", "PRD.md", "app/old.py"]),
    ]
    assert [commit.id for commit in history.commits(repo, "--", "app/new.py")] == [second]
    assert [one.commit for one in journal.of_plan(repo, "café.md")] == [second]
    assert [one.rules for one in journal.with_rules(repo)] == [["tidy"]]
    assert history.changed_paths(repo, None) == {"MEMORY.md", "PRD.md", "app/new.py", "app/old.py"}
    assert history.changed_paths(in_app, 1) == {"new.py", "old.py"}
    assert [line.commit for line in history.blame(repo, "MEMORY.md")] == [first, second]
    assert [(origin.subject, origin.author, origin.plan) for origin in Memory().why("naïve")] == [
        ("Déplacer", "T", "café.md")
    ]


def test_blame_leaves_out_what_is_not_committed(inside):
    inside.setup("one\ntwo\n")
    inside.write("PRD.md", "one\nnew\ntwo\n")
    inside.write("untracked.md", "one\n")
    repo = Repo.open(inside.repo)
    assert [(line.number, line.text) for line in history.blame(repo, "PRD.md")] == [(1, "one"), (3, "two")]
    assert history.blame(repo, "untracked.md") is None


def test_a_repository_without_commits_has_no_history(inside):
    repo = Repo.open(inside.repo)
    assert not list(history.commits(repo))
    assert not history.changed_paths(repo, None)
