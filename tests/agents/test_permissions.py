"""What clew answers when an agent asks for permission."""

import pytest

from clew.agents import claude_hook
from clew.agents.acp import permissions
from clew.agents.tools import publishes


@pytest.mark.parametrize(
    "command",
    [
        "git push",
        "make && git  push origin main",
        "cd a;git -C b -c x=y push",
        "GIT_TRACE=1 env -i /usr/bin/git push",
        "bash -lc 'npm publish'",
        "if true; then\n  gh pr merge 3\nfi",
        'echo $("git" push)',
        "git \\\n  push",
        "timeout 60 uvx twine upload dist/*",
    ],
)
def test_a_command_that_publishes(command):
    assert publishes(command)


@pytest.mark.parametrize(
    "command",
    [
        "git stash push",
        "grep -r 'git push' docs",
        "git commit -m 'Do not git push'",
        "npm publish-docs",
        "-a " * 50_000,
    ],
    ids=range(5),
)
def test_a_command_that_does_not(command):
    assert not publishes(command)


@pytest.mark.parametrize(
    ("call", "allowed"),
    [
        ({"kind": "read", "locations": [{"path": "/usr/include/a.h"}]}, ["read", "workspace", "full"]),
        ({"kind": "execute", "title": "make"}, ["workspace", "full"]),
        ({"kind": "edit", "locations": [{"path": ".npmrc"}]}, ["workspace", "full"]),
        ({"kind": "execute", "rawInput": {"command": ["sh", "-c", "git push"]}}, ["full"]),
        ({"title": "git push"}, ["full"]),
        ({"kind": "execute", "title": "Run `git push`"}, ["full"]),
        ({"kind": "execute", "title": "Run git push"}, ["full"]),
        ({"kind": "execute", "title": "Shell", "rawInput": "git push"}, ["full"]),
        ({"kind": "execute", "rawInput": {"command": "git", "args": ["push"]}}, ["full"]),
        ({"kind": "edit", "locations": [{"path": "file:///etc/hosts"}]}, ["full"]),
        ({"kind": "move", "rawInput": {"source": "a", "destination": "/etc/a"}}, ["full"]),
        ({"title": "Write", "rawInput": {"path": "/etc/hosts"}}, ["full"]),
        ({"kind": "edit", "rawInput": {"file_path": ".git/hooks/pre-commit"}}, ["full"]),
        ({"kind": "delete", "content": [{"type": "diff", "path": "link/passwd"}]}, ["full"]),
        ({"kind": "switch_mode"}, ["full"]),
    ],
)
def test_an_acp_agent_is_answered_by_its_access(tmp_path, call, allowed):
    (tmp_path / "link").symlink_to("/etc")
    assert [access for access in ("read", "workspace", "full") if permissions.allows(access, call, tmp_path)] == allowed


def test_a_denial_is_never_stored_in_the_agents_settings():
    assert permissions.answer([{"optionId": "a", "kind": "reject_always"}], allowed=False) == {"outcome": "cancelled"}


@pytest.mark.parametrize(
    ("tool", "text", "is_allowed"),
    [
        ("Write", ".claude/skills/a/SKILL.md", True),
        ("Write", "gradle/wrapper/gradle-wrapper.properties", True),
        ("Write", "src/a.py", False),
        ("Write", ".git/config", False),
        ("Write", "../.npmrc", False),
        ("Write", ".link/passwd", False),
        ("Edit", ".npmrc", False),
        ("Bash", "chmod +x .husky/pre-commit 2>/dev/null", True),
        ("Bash", "rm -rf . .npmrc", False),
        ("Bash", "rm -rf /usr .npmrc", False),
        ("Bash", 'rm -rf "$X" .npmrc', False),
        ("Bash", "cd; rm .npmrc", False),
        ("Bash", "cp .npmrc '.g'it/config", False),
        ("Bash", "make", False),
    ],
)
def test_claude_is_allowed_only_guarded_files_in_the_work_tree(tmp_path, tool, text, is_allowed):
    (tmp_path / ".link").symlink_to("/etc")
    asked = {"tool_name": tool, "tool_input": {"command": text, "file_path": text}, "permission_suggestions": []}
    assert (claude_hook.decide(asked, tmp_path, ["Write", "Bash"]) == {"behavior": "allow"}) == is_allowed
