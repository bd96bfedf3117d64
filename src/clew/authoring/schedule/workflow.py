"""A schedule as a GitHub Actions workflow."""

import shlex
from collections.abc import Iterator

from clew.authoring.schedule import variables
from clew.authoring.schedule.job import ScheduledRun
from clew.base.errors import CONTINUE, ClewError


def github(job: ScheduledRun) -> str:
    if outside := next((word for word in job.arguments if str(job.repo.root) in word), None):
        raise ClewError(f"{outside} is a path on this machine.", "Give it relative to the current folder.")
    if "--worktree" in job.arguments:
        raise ClewError("The workflow has a branch of its own already.", "Leave out --worktree.")
    # GitHub fills in `${{` before any shell sees the quotes around it.
    command = shlex.join(["clew", *job.arguments]).replace("${{", "$''{{")
    folder = job.repo.relative(job.folder)
    steps = [*([f"cd {shlex.quote(folder)}"] if folder != "." else []), f"{command} || [ $? = {CONTINUE} ]"]
    if job.arguments[0] == "audit":
        steps += ["git add --all", 'git diff --cached --quiet || git commit -m "Record the audit"']
    keys = [f"{key}: ${{{{ secrets.{key} }}}}" for key in job.keys]
    if job.opens_pull_request:
        keys.append("GH_TOKEN: ${{ github.token }}")
        steps.insert(0, "gh auth setup-git")
    return _WORKFLOW.format(
        name=job.name,
        time=job.cron_time,
        install="".join(f"\n          {line}" for line in _installation(job)),
        permissions="\n  pull-requests: write" if job.opens_pull_request else "",
        steps="\n          ".join(steps),
        keys="\n          ".join(["\n        env:", *keys]) if keys else "",
    )


_WORKFLOW = """\
# .github/workflows/clew-{name}.yml
name: clew {name}
on:
  schedule:
    - cron: "{time}"  # UTC
  workflow_dispatch:
concurrency: clew-{name}
permissions:
  contents: write{permissions}
jobs:
  clew:
    runs-on: ubuntu-latest
    env:
      BRANCH: clew-schedule/{name}
    steps:
      - uses: actions/checkout@v4
        with:
          fetch-depth: 0
          persist-credentials: false
      - uses: actions/setup-python@v5
        with:
          python-version: "3.12"
      - name: Install
        env:
          CLEW_SOURCE: ${{{{ vars.CLEW_SOURCE }}}}
        run: |
          pip install "${{CLEW_SOURCE:?Set this repository variable to git+ and the URL of clew}}"{install}
          # Install here whatever the gates and checks need.
      - name: Continue from the last run
        run: |
          git config user.name "github-actions[bot]"
          git config user.email "41898282+github-actions[bot]@users.noreply.github.com"
          git switch "$BRANCH" 2>/dev/null || git switch --create "$BRANCH"
          git merge --no-edit "$GITHUB_SHA"
      - name: Run clew
        id: clew
        timeout-minutes: 330{keys}
        run: |
          {steps}
      - name: Push the branch
        if: ${{{{ always() && steps.clew.outcome != 'skipped' }}}}
        env:
          GH_TOKEN: ${{{{ github.token }}}}
        run: git -c core.hooksPath=/dev/null -c credential.helper='!gh auth git-credential' push origin "$BRANCH\""""


def _installation(job: ScheduledRun) -> Iterator[str]:
    if extras := sorted({agent.extra for agent in job.agents if agent.extra}):
        yield f'pip install "clew[{",".join(extras)}] @ $CLEW_SOURCE"'
    for agent in job.agents:
        yield agent.install or f"# Install here the agent {agent.name}."
        if agent.name == "cursor" and agent.install:
            yield 'echo "$HOME/.local/bin" >> "$GITHUB_PATH"'
    if job.is_sandboxed or any("codex" in agent.starts for agent in job.agents):
        yield "sudo apt-get update -q && sudo apt-get install -qy bubblewrap"
        yield "# Ubuntu's AppArmor refuses the user namespaces that a sandbox needs."
        yield "sudo sysctl --ignore --write kernel.apparmor_restrict_unprivileged_userns=0"


def advice(job: ScheduledRun) -> list[str]:
    keys = dict.fromkeys(" or ".join(agent.key_variables) for agent in job.agents if agent.key_variables)
    secrets = "".join(f", and the secret {names}" for names in keys)
    lines = [
        "Save this as the file that its first line names.",
        f"Set the repository variable CLEW_SOURCE to git+ and the URL of clew's repository{secrets}.",
        f"It pushes to the branch clew-schedule/{job.name}, and to no other.",
    ]
    if job.opens_pull_request:
        lines += [
            "For --pr, let GitHub Actions create pull requests, under Settings > Actions > General.",
            "With --pr the agent can read the job's token, so protect your default branch.",
        ]
    if needed := [name for name in variables.of_providers() if name not in job.keys]:
        lines += [f"These are set here, and the workflow has none of them: {', '.join(needed)}. Add those it needs."]
    return lines + [
        f"Add {agent.name}'s installation and key to the workflow. It reads agents.{agent.name} only from the"
        " committed .clew/config.toml."
        for agent in job.agents
        if not agent.install
    ]
