"""`--pr`: push a branch, and open or update its pull request through `gh`."""

import json
import re
import shutil
from collections.abc import Callable
from pathlib import Path
from typing import Any

from clew.base.errors import ClewError
from clew.base.process import Excerpt, Guardian
from clew.base.secrets import mask
from clew.base.signals import TASK_COMPLETE
from clew.base.text import one_line, printable
from clew.engine.jobs.plan import worktree_run
from clew.engine.jobs.plan.location import PlanLocation, in_repository
from clew.repo import hints
from clew.repo.git import Repo
from clew.report import building, markdown
from clew.report.model import PlanReport

_SECONDS = 60
_PUSH_SECONDS = 900
_BODY_CHARACTERS = 65_536
_OPENING, _CLOSING = "<!-- clew report -->", "<!-- end of clew report -->"
_NO_PROMPTS = {"GIT_TERMINAL_PROMPT": "0", "GH_PROMPT_DISABLED": "1", "GH_NO_UPDATE_NOTIFIER": "1", "NO_COLOR": "1"}


def prepare(plan: Path, *, worktree: bool) -> Callable[[str], str]:
    """Check that a pull request can be opened, and return the function that opens it from a branch after the run."""
    repo, name = in_repository(plan)
    if repo.ignores(name):
        cause = f"git ignores {name}, and --pr would publish it with the run's branch."
        raise ClewError(cause, f"Run it with --worktree and without --pr. Then: {hints.ship_command(repo, name)} --pr")
    check(repo, worktree_run.branch_for(repo, name) if worktree else None)
    return lambda branch: f"Pull request: {open_pull_request(repo, name, branch)}"


def check(repo: Repo, branch: str | None = None) -> None:
    """Fail now on whatever would otherwise fail after the run. `branch` defaults to the one checked out."""
    if not shutil.which("gh"):
        raise ClewError("--pr needs GitHub's `gh`, which is not on PATH.", "Install it, then run: gh auth login")
    if not (name := (branch or repo.branch() or "").removeprefix("refs/heads/")):
        raise ClewError("--pr needs a branch, and HEAD is detached.", "Make one: git switch -c NAME")
    remote = _remote(repo, name)
    _refuse_default_branch(repo, remote, name)
    _base_owner(repo)


def open_pull_request(repo: Repo, plan: str, branch: str) -> str:
    """Publish a run's own branch, with the report on the plan as that has it."""
    name = branch.removeprefix("refs/heads/")
    _, _, report = building.load(PlanLocation(repo, plan, name, checked_out=False))
    return publish(repo, name, report)


def publish(repo: Repo, name: str, report: PlanReport, *, only_changes: bool = False) -> str:
    """Push the branch, open or update its pull request, and return the URL.

    It is a draft until the plan is complete. An update keeps whatever people wrote around the report.
    """
    text = markdown.render(report, only_changes=only_changes)
    remote, body, draft = _remote(repo, name), f"{_OPENING}\n{text}{_CLOSING}", report.signal != TASK_COMPLETE
    _refuse_default_branch(repo, remote, name)
    # The user's own configuration could otherwise send tags along, or push submodules.
    push = ("git", "push", "--no-follow-tags", "--recurse-submodules=no", "--", remote)
    kept = f"Nothing was forced, and the work is safe on the branch {name}."
    _run(repo, *push, f"refs/heads/{name}:refs/heads/{name}", seconds=_PUSH_SECONDS, fix=kept)
    base = _base_owner(repo)
    owner = _owner(repo, remote) or base
    fields = "url,body,isDraft,headRepositoryOwner"
    listed = _gh_json(repo, "pr", "list", f"--head={name}", "--state=open", f"--json={fields}")
    # Other people's forks may have a branch of the same name.
    ours = [one for one in listed if (one.get("headRepositoryOwner") or {}).get("login", "").lower() == owner]
    if ours:
        return _update(repo, ours[0], body, draft)
    return _create(repo, name if owner == base else f"{owner}:{name}", one_line(report.title, 200), body, draft)


def _create(repo: Repo, head: str, title: str, body: str, draft: bool) -> str:
    create = ("gh", "pr", "create", f"--head={head}", "--body-file=-")
    as_draft = ["--draft"] if draft else []
    try:
        output = _run(repo, *create, f"--title={title}", *as_draft, stdin=body)
    except ClewError as error:
        if not _drafts_unsupported(error):
            raise
        output = _run(repo, *create, f"--title={title}", stdin=body)
    return one_line(output.strip().rpartition("\n")[2])


def _update(repo: Repo, found: dict[str, Any], report: str, draft: bool) -> str:
    url, old = str(found["url"]), str(found.get("body") or "")
    before, opened, rest = old.partition(_OPENING)
    after = rest.rpartition(_CLOSING)[2] if _CLOSING in rest else ""
    body = f"{before}{report}{after}" if opened else f"{old}\n\n{report}".lstrip()
    if len(body) > _BODY_CHARACTERS:
        raise ClewError(f"The branch is pushed, but {url} has no room for the report.", "Shorten its description.")
    # `gh pr edit` asks for a field that GitHub has removed, and so fails in the versions that distributions ship.
    if not (place := re.fullmatch(r"https?://([^/]+)/([^/]+/[^/]+)/pull/(\d+)", url)):
        raise ClewError(f"The branch is pushed, but `gh` gave {one_line(url)} as the address of its pull request.")
    edit = (f"repos/{place[2]}/pulls/{place[3]}", "--method=PATCH", f"--hostname={place[1]}", "--input=-")
    _run(repo, "gh", "api", *edit, stdin=json.dumps({"body": body}))
    if bool(found.get("isDraft")) != draft:
        back_to_draft = ["--undo"] if draft else []
        try:
            _run(repo, "gh", "pr", "ready", url, *back_to_draft)
        except ClewError as error:
            if not _drafts_unsupported(error):
                raise
    return one_line(url)


def _drafts_unsupported(error: ClewError) -> bool:
    """Some GitHub accounts cannot open drafts. The report's first line still says that work is left."""
    return "draft pull requests are not supported" in error.cause.lower()


def _remote(repo: Repo, branch: str) -> str:
    """The remote that `git push` would choose."""
    remotes = repo.git("remote").split()
    settings = (f"branch.{branch}.pushremote", "remote.pushdefault", f"branch.{branch}.remote")
    choices = [*(repo.settings.get(name.lower()) for name in settings), "origin"]
    if len(remotes) == 1:
        choices.append(remotes[0])
    if found := next((choice for choice in choices if choice in remotes), None):
        return found
    if remotes:
        raise ClewError("--pr cannot tell which remote to push to.", "Choose one: git config remote.pushDefault NAME")
    raise ClewError("--pr needs a remote to push to, and there is none.", "Add one: git remote add origin URL")


def _refuse_default_branch(repo: Repo, remote: str, branch: str) -> None:
    output = _run(
        repo, "git", "ls-remote", "--symref", "--", remote, "HEAD", fix=f"--pr must be able to reach {remote}."
    )
    if f"ref: refs/heads/{branch}\tHEAD" in output.split("\n"):
        raise ClewError(
            f"{branch} is the default branch of {remote}, so a pull request cannot come from it.",
            "Add --worktree, or start a branch: git switch -c NAME",
        )


def _base_owner(repo: Repo) -> str:
    """Whose repository `gh` opens pull requests in. Asking also shows that it is logged in."""
    return str(_gh_json(repo, "repo", "view", "--json=owner")["owner"]["login"]).lower()


def _owner(repo: Repo, remote: str) -> str | None:
    url = repo.settings.get(f"remote.{remote}.pushurl".lower()) or repo.settings.get(f"remote.{remote}.url".lower(), "")
    match = re.fullmatch(r"(?:\w+://[^/]+/|[^/:]+:/?)([\w.-]+)/[^/]+/?", url)
    return match[1].lower() if match else None


def _gh_json(repo: Repo, *args: str) -> Any:
    try:
        return json.loads(_run(repo, "gh", *args))
    except ValueError:
        raise ClewError(f"`gh {args[0]} {args[1]}` did not answer in JSON.", "Upgrade gh.") from None


def _run(repo: Repo, *argv: str, stdin: str = "", seconds: float = _SECONDS, fix: str = "") -> str:
    """Run `git` or `gh` and return its output. These calls use the network, so they have a time limit."""
    output, errors = bytearray(), Excerpt(start=500, end=1_500)
    with Guardian(env=_NO_PROMPTS | {"GH_FORCE_TTY": "", "CLICOLOR_FORCE": "0"}) as guardian:
        ended = guardian.run(
            argv, cwd=repo.root, timeout=seconds, stdout=output.extend, stderr=errors.write, stdin=stdin.encode()
        )
    if ended.code or ended.timed_out:
        why = "it did not answer in time" if ended.timed_out else errors.text().strip() or f"exit {ended.code}"
        raise ClewError(f"`{' '.join(argv[: 3 if argv[0] == 'gh' else 2])}` failed: {printable(mask(why))}", fix)
    return output.decode(errors="replace")
