"""The commands that ask an agent outside a run: its copy, its sandbox and its outages."""

import pytest

from clew.agents.consultant import Consultant
from clew.base import config
from clew.base.options import Options
from clew.base.process.sandbox import why_not

from support.world import require


def ask(root, tell=print, **flags):
    consultant = Consultant(root, Options(**flags), tell)
    with consultant.project_copy() as copy:
        return consultant.ask("Look.", role="memory", copy=copy).strip()


@pytest.mark.parametrize("repository", [True, False])
def test_the_agent_of_bootstrap_cannot_delete_the_users_files(w, repository):
    w.setup("", 'echo "Fact: The shop sells $(cat wares) and $(cat draft)"; rm -rf ./* .git', {"wares": "hats"})
    w.write("draft", "caps")
    if not repository:
        w.sh("rm -rf .git")
    w.clew("memory", "bootstrap", *w.agent_flags).exits(0)
    assert (w.read("wares"), w.read("draft")) == ("hats", "caps")
    assert (w.repo / ".git").exists() == repository
    assert "The shop sells hats and caps" in w.clew("memory", "brief").out


@pytest.mark.parametrize("ignored", ["", "shop/", "*"])
def test_a_project_in_a_sub_folder_is_copied_even_if_git_ignores_it(inside, ignored):
    inside.setup("", files={".gitignore": ignored})
    inside.write("shop/wares", "hats")
    assert ask(inside.repo / "shop", agent_cmd="cat wares") == "hats"


def test_a_repository_that_ignores_all_but_a_few_files_keeps_its_history(inside):
    inside.setup("", files={".gitignore": "*\n!PRD.md\n"})
    inside.write("secret", "x")
    assert ask(inside.repo, agent_cmd="ls; git log --format=%s") == "PRD.md\nstart"


@pytest.mark.parametrize("command", ["tools/agent", "bash tools/agent"])
def test_an_agent_that_git_ignores_is_still_found(inside, command):
    inside.setup("", files={".gitignore": "tools/\n"})
    inside.program("tools/agent", "ls")
    assert ask(inside.repo, agent_cmd=command) == "PRD.md"


def test_the_sandbox_setting_stops_a_write_by_full_path(inside):
    require(not why_not(), "bubblewrap cannot start here")
    inside.setup("plan\n", files={config.PROJECT_FILE: "sandbox = true\n"})
    assert ask(inside.repo, agent_cmd=f"rm {inside.repo}/PRD.md 2> /dev/null || echo refused") == "refused"
    assert inside.clean()


def test_an_outage_is_waited_out(inside):
    inside.setup("")
    inside.as_claude('first && { echo "API Error: 529 Overloaded" >&2; exit 1; }; cat "$STREAMS/success.jsonl"')
    said = []
    assert ask(inside.repo, said.append, agent="claude")
    assert len(inside.calls("memory")) == 2
    assert "Waiting" in said[0]
