"""How fast the memory is: indexing, queries, a briefing's start, and the loop's share of an iteration.

Usage: python benchmarks/search_speed.py [--notes 10000]

The notes are daily logs of 12 lines of 14 words, drawn from 20,000 made-up words with a natural (Zipf) spread.
"""

import argparse
import itertools
import random
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from datetime import date, timedelta
from functools import partial
from pathlib import Path

from clew.memory import Memory
from clew.memory.iterations import Filing, file_report
from clew.memory.prompting import for_prompt

CHANCE = random.Random(0)
WORDS = ["".join(CHANCE.choices("bcdfgklmnprstvaeiouaeiou", k=CHANCE.randint(3, 10))) for _ in range(20_000)]
SPREAD = list(itertools.accumulate(1 / rank for rank in range(1, len(WORDS) + 1)))


def sentence(length: int) -> str:
    return " ".join(CHANCE.choices(WORDS, cum_weights=SPREAD, k=length))


def project(root: Path, notes: int) -> Memory:
    subprocess.run(["git", "init", "-q", root], check=True)
    (root / "memory").mkdir()
    for age in range(notes):
        day = date.today() - timedelta(age)
        (root / f"memory/{day}.md").write_text(f"# {day}\n\n" + "".join(f"- {sentence(14)}\n" for _ in range(12)))
    memory = Memory(root)
    memory.init()
    return memory


def milliseconds(work: Callable[[], object]) -> float:
    started = time.perf_counter()
    work()
    return (time.perf_counter() - started) * 1_000


def searching(memory: Memory, notes: int) -> None:
    def query() -> None:
        memory.search(sentence(6), semantic=False)

    print(f"{notes:,} notes: first query, with the full index, {milliseconds(query) / 1_000:.2f} s")
    times = sorted(milliseconds(query) for _ in range(100))
    print(f"{notes:,} notes: query median {times[49]:.0f} ms, p95 {times[94]:.0f} ms")


def starting(memory: Memory) -> None:
    run = partial(subprocess.run, cwd=memory.root, check=True, capture_output=True)
    commands = ([sys.executable, "-c", "pass"], [Path(sys.executable).with_name("clew"), "memory", "brief"])
    rounds = [[milliseconds(partial(run, command)) for command in commands] for _ in range(20)]
    bare, brief = map(statistics.median, zip(*rounds, strict=True))
    print(f"brief: {brief:.0f} ms, {brief / bare:.1f} times a bare Python's {bare:.0f} ms")


def looping(root: Path) -> None:
    times, last, same = [], "", 0
    for _ in range(200):
        report = Filing(sentence(6), "done", sentence(12), sentence(6), lessons=[sentence(12)], accepted=True)
        started = time.perf_counter()
        lasting = for_prompt(root, report.task, 8_000).lasting
        changes = file_report(root, report).files
        times.append((time.perf_counter() - started) * 1_000)
        for path, content in changes.items():
            (root / path).parent.mkdir(exist_ok=True)
            (root / path).write_bytes(content)
        same, last = same + (lasting == last), lasting
    print(f"an iteration's briefing and filing: median {statistics.median(times):.0f} ms over {len(times)}")
    print(f"with a new lesson in each, the lasting part was unchanged in {same} of them")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--notes", type=int, default=10_000)
    notes = parser.parse_args().notes
    with tempfile.TemporaryDirectory() as folder:
        searching(project(Path(folder, "large"), notes), notes)
        usual = project(Path(folder, "usual"), 100)
        starting(usual)
        looping(usual.root)


if __name__ == "__main__":
    main()
