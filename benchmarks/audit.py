"""How well, and how fast, `clew audit` finds recurring lessons with no agent.

    python benchmarks/audit.py tests/learning/lessons/set-3.txt [--seeds 5] [--wordings 2]
    python benchmarks/audit.py tests/learning/lessons/set-3.txt --commits 10000 [--all-iterations]

Builds a history of 42 plans and 300 iterations from a file of lessons, where a paragraph is one lesson in several
wordings. Each wording goes to a different plan, a lone line is reported once, and some attempts fail. A proposal is
right if its text is a planted lesson, it cites two commits that taught that lesson, and it is the first to do so.
`--commits` pads the history with people's commits, or with iterations that each report a lesson, made of random words
from the same file.
"""

import argparse
import json
import random
import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from clew.repo.git import history
from clew.repo.journal import Iteration

PLANS, ITERATIONS = 42, 300


def read_lessons(path: Path) -> list[list[str]]:
    lines = [line for line in path.read_text().split("\n") if not line.startswith("#")]
    return [block.strip().split("\n") for block in "\n".join(lines).split("\n\n") if block.strip()]


def iterations(lessons: list[list[str]], chance: random.Random) -> list[Iteration]:
    plans: list[list[Iteration]] = [[] for _ in range(PLANS)]
    for at in range(ITERATIONS):
        plan = plans[at % PLANS]
        plan.append(Iteration(f"plans/p{at % PLANS}.md", len(plan) + 1, "1.1", f"Create out/t{at}", "done"))
        if chance.random() < 0.15:
            plan[-1].result = "failed"
            plan[-1].said["Reason"] = ["The gate `pytest -q` fails (exit 1)."]
            plan[-1].output = f"$ pytest -q\nFAILED tests/test_t{at}.py::test_it - assert {at} == 0\n1 failed\n[exit 1]"
    for wordings in lessons:
        for text, plan in zip(wordings, chance.sample(plans, len(wordings)), strict=True):
            chance.choice(plan).said.setdefault("Learning", []).append(text)
    return [one for plan in plans for one in plan]


def build(root: Path, lessons: list[list[str]], seed: int, commits: int = 0, all_iterations: bool = False) -> None:
    chance = random.Random(seed)
    words = " ".join(text for wordings in lessons for text in wordings).split()
    made = iterations(lessons, chance)
    for at in range(commits - len(made) if all_iterations else 0):
        made.append(Iteration(f"plans/q{at // 50}.md", at % 50 + 1, "1.1", f"Create out/u{at}", "done"))
        made[-1].said["Learning"] = [" ".join(chance.choices(words, k=10))]
    entries = [(history.message(one.text, one.body(), one.trailers()), one.plan) for one in made]
    for _ in range(commits - len(entries)):
        subject = " ".join([chance.choice(["Add", "Fix", "Update", "Remove"]), *chance.choices(words, k=5)])
        body = " ".join(chance.choices(words, k=20)) if chance.random() < 0.3 else ""
        entries.insert(chance.randrange(len(entries)), (f"{subject}\n\n{body}", f"src/m{chance.randrange(400)}.py"))
    stream = []
    for at, (message, path) in enumerate(entries):
        content = f"- [x] Step {at}\n"
        stream.append(f"commit refs/heads/main\ncommitter T <t@example.com> {1_700_000_000 + 600 * at} +0000\n")
        stream.append(f"data {len(message.encode())}\n{message}\nM 644 inline {path}\ndata {len(content)}\n{content}\n")
    subprocess.run(["git", "init", "-q", "-b", "main", root], check=True)
    subprocess.run(["git", "fast-import", "--quiet"], cwd=root, input="".join(stream).encode(), check=True)
    subprocess.run(["git", "checkout", "-q", "-f", "main"], cwd=root, check=True)


def measure(lessons: list[list[str]], seed: int, commits: int = 0, all_iterations: bool = False) -> dict[str, float]:
    def cpu() -> float:
        return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])

    with tempfile.TemporaryDirectory() as folder:
        build(Path(folder), lessons, seed, commits, all_iterations)
        started, used = time.monotonic(), cpu()
        command = [sys.executable, "-m", "clew", "audit", "--no-agent", "--json"]
        report = json.loads(subprocess.run(command, cwd=folder, check=True, stdout=subprocess.PIPE).stdout)
        seconds, used = time.monotonic() - started, cpu() - used
        planted, found = [wordings for wordings in lessons if len(wordings) > 1], set()
        for rule in report["rules"]:
            show = ["git", "log", "--no-walk", "--format=%B", *rule["commits"]]
            cited = subprocess.run(show, cwd=folder, check=True, capture_output=True, text=True).stdout
            for at, wordings in enumerate(planted):
                if rule["text"] in wordings and sum(text in cited for text in wordings) > 1:
                    found.add(at)
    counts = {"commits": report["commits"], "planted": len(planted), "found": len(found)}
    return counts | {"proposed": len(report["rules"]), "seconds": round(seconds, 2), "cpu_seconds": round(used, 2)}


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("lessons", type=Path)
    parser.add_argument("--seeds", type=int, default=1)
    parser.add_argument("--wordings", type=int, help="keep only this many wordings of each lesson")
    parser.add_argument("--commits", type=int, default=0)
    parser.add_argument("--all-iterations", action="store_true")
    arguments = parser.parse_args()
    chosen = [wordings[: arguments.wordings] for wordings in read_lessons(arguments.lessons)]
    for number in range(arguments.seeds):
        print(json.dumps(measure(chosen, number, arguments.commits, arguments.all_iterations)))
