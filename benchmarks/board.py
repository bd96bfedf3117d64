"""How long the board's pages, `clew report` and `clew status --all` take in a large repository.

Usage: python benchmarks/board.py [FOLDER] [--plans 42] [--iterations 300]

The history is made up, and written with `git fast-import`: a commit for each iteration, with the trailers that a run
writes. It is kept in FOLDER, if one is named, and used again if it is there. Pages are timed in Chromium, from the
request to the load event, the first time that each is opened after the board has started.
"""

import argparse
import itertools
import random
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

from playwright.sync_api import sync_playwright

from clew.base.events import Event
from clew.base.text import slug
from clew.base.usage import Usage
from clew.engine.jobs.plan import status
from clew.engine.observers import live
from clew.learning import insights, rulebook
from clew.memory import Memory
from clew.plan import Box, PlanFile
from clew.plan.ledger import LogRow
from clew.repo import transcripts
from clew.repo.git import Repo, history
from clew.repo.journal import Iteration

CHANCE = random.Random(0)
CLEW = [sys.executable, "-m", "clew"]
WORKSTREAMS = ("Billing", "Search", "Accounts", "Shipping", "Catalogue", "Reporting")
JOBS = (
    ("Move {} to httpx", "Port `{}` to httpx"),
    ("Add type annotations to {}", "Annotate `{}`"),
    ("Upgrade {} to SQLAlchemy 2", "Rewrite the queries in `{}`"),
    ("Cover {} with contract tests", "Test the contract of `{}`"),
    ("Give {} structured logs", "Replace the log lines in `{}`"),
    ("Remove dead feature flags from {}", "Remove the flags in `{}`"),
    ("Document the {} API", "Document `{}`"),
)
PHASES = ("Models", "Services", "Handlers", "Background jobs", "Clean-up")
NOUNS = "account batch cache client event export ledger order queue quota retry token webhook window".split()  # noqa: SIM905
QUESTIONS = (
    "The old client retries a POST after a timeout, which can send it twice. Keep that, or fail at once?",
    "Two callers depend on the order of the results, and nothing promises one. Sort by id, or by date?",
)


def plan_text(title: str, action: str, stream: str, boxes: int, approval_at: int | None) -> str:
    lines = [f"# {title}", "", f"- Workstream: {stream}", f"- Owner: {stream.lower()} team", "- Gate: `pytest -q`"]
    lines += ["- Max iterations: 5000", "", "## Objective", f"{title}, with no change for callers.", ""]
    lines += ["## Success Criteria", "- [ ] Every test passes", "  - Verify: `pytest -q`", "", "## Phases"]
    names = (f"{a}_{b}{n or ''}" for n in itertools.count() for a, b in itertools.permutations(NOUNS, 2))
    for at, name in zip(range(boxes), names, strict=False):
        if (phase := at * len(PHASES) // boxes) != (at - 1) * len(PHASES) // boxes:
            lines += ["", f"### Phase {phase + 1}: {PHASES[phase]}"]
        if at == approval_at:
            lines += ["- [ ] Apply the migration to the staging database", "  - Approval: required"]
            lines += ["  - Run: `alembic -x env=staging upgrade head`"]
            continue
        lines.append(f"- [ ] {action.format(f'{stream.lower()}/{name}.py')}")
        if at % 23 != 11:
            lines.append(f"  - Verify: `pytest -q tests/test_{name}.py`" if at % 9 else "  - Verify: it reads well")
    return "\n".join(lines) + "\n"


def attempt(plan: PlanFile, box: Box, fails: bool) -> Iteration:
    """Do to the plan what a run would do for one iteration."""
    state, weight = plan.state, CHANCE.lognormvariate(0, 0.35)
    usage = Usage(int(90_000 * weight), int(2_500 * weight), int(70_000 * weight), round(0.11 * weight, 4))
    state.iteration, state.usage = state.iteration + 1, state.usage.plus(usage)
    assert box.phase
    spent = state.spent(box.phase.key)
    spent.iterations, spent.cost = spent.iterations + 1, spent.cost + (usage.cost_usd or 0)
    one = Iteration(plan.name, state.iteration, box.id, box.text, "failed" if fails else "done", box.phase.id)
    one.agent, one.usage, one.seconds, one.rules = "claude", usage, 80 * weight, ["explicit-timeouts"]
    one.prompt_bytes = int(min(5_200 + 60 * state.iteration, 9_400) + CHANCE.uniform(0, 700) + 2_100 * fails)
    if fails:
        one.said = {"Reason": ["The gate `pytest -q` fails (exit 1)."]}
        one.output = (
            "$ pytest -q\n....F...\nE   assert None == 30.0\nFAILED tests/test_client.py::test_timeout\n[exit 1]"
        )
    else:
        one.evidence = {"command": "verified", "prose": "reviewed"}[box.checks[0].kind] if box.checks else "claimed"
        one.said = {"Summary": ["Changed it, and kept its public names."], "Passed": ["pytest -q"]}
        plan.tick(box, one.evidence)  # type: ignore[arg-type]
        spent.closed = box is box.phase.boxes[-1]
    return one


def play(number: int, iterations: int) -> tuple[PlanFile, list[Iteration]]:
    """A plan and its iterations. Most are complete; others are paused, or wait for an answer or an approval."""
    stream, (title, action) = WORKSTREAMS[number % len(WORKSTREAMS)], JOBS[number % len(JOBS)]
    title = title.format(stream.lower())
    failures = [at < iterations - 1 and CHANCE.random() < 0.09 for at in range(iterations)]
    closed, complete = failures.count(False), number % 5 > 1
    text = plan_text(title, action, stream, closed if complete else closed * 5 // 4, closed if number == 0 else None)
    plan = PlanFile(text, f"plans/{slug(title)}{f'-{number}' * (number >= 42)}.md")
    done, total, story = 0, len(plan.outline.boxes), []
    for fails in failures:
        story.append(one := attempt(plan, plan.outline.actions[done], fails))
        done += not fails
        one.done, one.total, one.time = (
            done,
            total,
            int(time.time()) - (number * iterations + iterations - one.number) * 90,
        )
        date = time.strftime("%Y-%m-%d", time.localtime(one.time))
        plan.ledger.log(LogRow(str(one.number), date, one.phase, one.text, one.evidence or one.result, one.note))
    plan.ledger.note("follow-ups", "`retry_window.py` and `retry_queue.py` hold the same back-off twice.", 1)
    if complete:
        plan.tick(plan.outline.criteria[0], "verified")
        plan.state.signal, plan.state.reason = "TASK_COMPLETE", "Every box is closed, and every check passes."
    elif number in (1, 10):
        plan.state.record(plan.outline.actions[done].key).parked = QUESTIONS[number // 10]
    plan.ledger.write_state(status.summary(plan, status.next_action(plan)), plan.state.dump(plan.keyed))
    return plan, story


def commits(plan: PlanFile, story: list[Iteration]) -> Iterator[bytes]:
    for one in story:
        message = history.message(one.text, one.body(), one.trailers()).encode()
        source = f'"""{one.text}"""\n\nimport httpx\n\nclient = httpx.Client(timeout={one.number})\n'.encode()
        files = {f"src/{slug(plan.name)}.py": source, **({plan.name: plan.encode()} if one is story[-1] else {})}
        yield b"commit refs/heads/main\ncommitter clew <clew@example.com> %d +0000\n" % one.time
        yield b"data %d\n%s\n" % (len(message), message)
        for path, data in files.items():
            yield b"M 100644 inline %s\ndata %d\n%s\n" % (path.encode(), len(data), data)


def add_knowledge(root: Path) -> None:
    memory = Memory(root)
    memory.add("decision", "Use httpx for all HTTP calls, because it has timeouts by default.")
    memory.add("constraint", "The public API of each package stays as it is.")
    memory.add("lesson", "Retries belong in `src/retry.py`; callers must not add their own.")
    memory.add("log", "Ported the billing models. Two tests relied on the old default timeout.")
    rulebook.add(root, "Give every HTTP call an explicit timeout.", name="explicit-timeouts", paths=["src/**"])
    rulebook.add(root, "Run the contract tests before changing a handler.", keywords=["handler"], status="proposed")
    text = "Billing found that the shared client retries a POST. Shipping books labels through the same client."
    insight = insights.Insight("post-retries", "pending", text, time.strftime("%Y-%m-%d"), ("Billing", "Shipping"))
    (root / insights.FOLDER).mkdir(parents=True)
    (root / insights.path_of(insight.name)).write_bytes(insights.render(insight))


def make_project(root: Path, plans: int, iterations: int) -> None:
    root.mkdir(parents=True, exist_ok=True)
    subprocess.run(["git", "init", "-q", "-b", "main", str(root)], check=True)
    repo, played = Repo.open(root), [play(number, iterations) for number in range(plans)][::-1]
    repo.git("fast-import", "--quiet", stdin=b"".join(chunk for one in played for chunk in commits(*one)))
    repo.git("checkout", "-q", "-f", "main")
    for plan, story in played:
        prompt = "".join(f"{line}\n" for line in plan.outline.objective.split(",") * 80)
        transcripts.add(repo, story[-1], {"Prompt": prompt, "Checks": "$ pytest -q\n[exit 0]"})
    add_knowledge(root)
    repo.git("add", "-A")
    repo.git("-c", "user.name=clew", "-c", "user.email=clew@example.com", "commit", "-qm", "Add memory and rules")


def time_pages(root: Path, plan: str, iterations: int) -> None:
    began = time.perf_counter()
    with subprocess.Popen([*CLEW, "board"], cwd=root, stdout=subprocess.PIPE, text=True) as board:
        assert board.stdout
        address = board.stdout.readline().split()[-1]
        print(f"{'clew board, until it is ready':<32}{(time.perf_counter() - began) * 1000:6.0f} ms")
        pages = ("", f"plan?path={plan}", f"timeline?path={plan}", f"iteration?path={plan}&number={iterations}")
        try:
            with sync_playwright() as playwright:
                tab = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page()
                tab.goto(f"{address}icon.svg")
                for page in (*pages, "memory", "memory?q=timeout", "rules", "insights"):
                    response = tab.goto(address + page)
                    assert response and response.ok
                    took = tab.evaluate("performance.getEntriesByType('navigation')[0].loadEventStart")
                    print(f"{'/' + page.partition('?path')[0]:<32}{took:6.0f} ms")
        finally:
            board.terminate()


def time_commands(root: Path, plan: str) -> None:
    for command in (["status", "--all"], ["report", plan]):
        times = []
        for _ in range(5):
            began = time.perf_counter()
            subprocess.run([*CLEW, *command], cwd=root, check=True, stdout=subprocess.DEVNULL)
            times.append(time.perf_counter() - began)
        print(f"{'clew ' + ' '.join(command).removesuffix(plan):<32}{statistics.median(times) * 1000:6.0f} ms")


def time_recorder(root: Path) -> None:
    event, events = Event("activity", "Edit a.py", {"action": "1.1", "tokens": 1, "cost_usd": None}, 0), 100_000
    with live.recorder(Repo.open(root), "PRD.md") as record:
        began = time.perf_counter()
        for _ in range(events):
            record(event)
        print(f"{'recording one event of a run':<32}{(time.perf_counter() - began) / events * 1e6:6.1f} µs")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", nargs="?", type=Path)
    parser.add_argument("--plans", type=int, default=42)
    parser.add_argument("--iterations", type=int, default=300)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        root = (arguments.folder or Path(scratch)).resolve()
        if not (root.exists() and any(root.iterdir())):
            make_project(root, arguments.plans, arguments.iterations)
        oldest = Repo.open(root).git("log", "--max-parents=0", "--format=%(trailers:key=Clew-Plan,valueonly)").strip()
        time_pages(root, oldest, arguments.iterations)  # Git has furthest to walk for this one.
        time_commands(root, oldest)
        time_recorder(root)


if __name__ == "__main__":
    main()
