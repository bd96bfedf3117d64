"""How often search finds the right daily log, on conversations in LoCoMo's format.

Usage: python benchmarks/recall.py LOCOMO.json [--semantic]

Each conversation becomes one memory, with a log for each session and a line for each turn. Each question of
categories 1 to 4 is asked as written, and the logs that its evidence names are the right answers.
"""

import argparse
import json
import re
import tempfile
from datetime import datetime
from pathlib import Path

from clew.memory import Memory


def write_logs(conversation: dict, root: Path) -> dict[int, str]:
    (root / "memory").mkdir(parents=True)
    (root / ".git").mkdir()  # Keeps the index in the scratch folder.
    paths = {}
    for key, turns in conversation.items():
        if session := re.fullmatch(r"session_(\d+)", key):
            day = datetime.strptime(conversation[f"{key}_date_time"], "%I:%M %p on %d %B, %Y").date()
            lines = [f"# {day}", ""]
            for turn in turns:
                image = f" [image: {turn['blip_caption']}]" if turn.get("blip_caption") else ""
                lines.append(" ".join(f"- {turn['speaker']}: {turn['text']}{image}".split()))
            paths[int(session[1])] = f"memory/{day}.md"
            (root / f"memory/{day}.md").write_text("\n".join(lines) + "\n")
    return paths


def ask(sample: dict, root: Path, semantic: bool) -> list[tuple[float, ...]]:
    paths = write_logs(sample["conversation"], root)
    results = []
    for question in sample["qa"]:
        sessions = map(int, re.findall(r"D(\d+):\d+", " ".join(question.get("evidence", ()))))
        gold = {paths[session] for session in sessions if session in paths}
        if gold and question["category"] != 5:
            found = [hit.path for hit in Memory(root).search(question["question"], len(paths), semantic=semantic)]
            rank = next((rank for rank, path in enumerate(found, 1) if path in gold), float("inf"))
            results.append((rank == 1, rank <= 5, gold <= set(found[:5]), 1 / rank))
    return results


def show(name: str, results: list[tuple[float, ...]]) -> None:
    first, any_five, all_five, reciprocal = (sum(column) / len(results) for column in zip(*results, strict=True))
    figures = f"any@1 {first:.1%}  any@5 {any_five:.1%}  all@5 {all_five:.1%}  MRR {reciprocal:.3f}"
    print(f"{name:<10}{len(results):>5} questions  {figures}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--semantic", action="store_true")
    arguments = parser.parse_args()
    everything = []
    for number, sample in enumerate(json.loads(arguments.data.read_text())):
        with tempfile.TemporaryDirectory() as folder:
            results = ask(sample, Path(folder), arguments.semantic)
        show(str(sample.get("sample_id", number)), results)
        everything += results
    show("all", everything)


if __name__ == "__main__":
    main()
