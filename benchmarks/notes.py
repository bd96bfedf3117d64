"""How often search finds the entry that is true now, among engineering notes of which some are superseded.

Usage: python benchmarks/notes.py [PROJECT...] [--layout NAME] [--semantic] [--misses]

Each file in notes/ becomes one memory, through `Memory.add`. Every other note that supersedes one retires it, and the
rest leave it in place, as people do. A hit is right if its line is that of the note which the question belongs to.
"""

import argparse
import re
import tempfile
from collections import Counter
from pathlib import Path

import yaml

from clew.memory import Memory
from clew.memory.search.terms import STOP_WORDS

WORD = re.compile(r"[a-z\d]+")
FOLDER = Path(__file__).with_name("notes")


def build(notes: list[dict], memory: Memory, counts: Counter) -> None:
    texts = {note["id"]: note["text"] for note in notes if "id" in note}
    superseding = [note for note in notes if "supersedes" in note]
    for note in notes:
        old = texts.get(note.get("supersedes"))
        retires = old and superseding.index(note) % 2
        said = str(memory.add(note["kind"], note["text"], replaces=old if retires else None))
        if not retires and note["kind"] != "log":
            kind = "superseding" if old else "other"
            counts[kind] += 1
            counts[f"{kind} with a rival"] += "may contradict" in said and (not old or old[:40] in said)


def ask(notes: list[dict], memory: Memory, arguments: argparse.Namespace, counts: Counter) -> None:
    for note in notes:
        for question in note.get("questions", ()):
            hits = memory.search(question, 3, semantic=arguments.semantic)
            lines = [(memory.root / hit.path).read_text().split("\n")[hit.line - 1] for hit in hits]
            right = [note["text"][:60] in line for line in lines]
            counts.update({"questions": 1, "first": any(right[:1]), "top 3": any(right)})
            if set(WORD.findall(question.lower())) & set(WORD.findall(note["text"].lower())) - STOP_WORDS:
                counts.update({"sharing": 1, "sharing top 3": any(right)})
            if "supersedes" in note:
                counts.update({"changed": 1, "changed top 3": any(right)})
            if arguments.misses and not any(right):
                print(f"  {question}\n    {note['text']}")


def show(name: str, counts: Counter) -> None:
    def share(key: str, of: str) -> str:
        return f"{counts[key] / counts[of]:.1%}"

    figures = (
        f"{counts['questions']} questions: first {share('first', 'questions')}, top 3 {share('top 3', 'questions')}",
        f"{counts['changed']} on superseded facts: top 3 {share('changed top 3', 'changed')}",
        f"{counts['sharing']} that share a word with their note: top 3 {share('sharing top 3', 'sharing')}",
        f"`add` named the rival of {counts['superseding with a rival']} of {counts['superseding']} superseding notes,"
        f" and one for {counts['other with a rival']} of {counts['other']} others",
    )
    print(name, *figures, sep="\n  ")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("projects", nargs="*")
    parser.add_argument("--layout", default="journal")
    parser.add_argument("--semantic", action="store_true")
    parser.add_argument("--misses", action="store_true")
    arguments, total = parser.parse_args(), Counter()
    for name in arguments.projects or sorted(path.stem for path in FOLDER.glob("*.yaml")):
        notes, counts = yaml.safe_load((FOLDER / f"{name}.yaml").read_text()), Counter()
        with tempfile.TemporaryDirectory() as folder:
            Path(folder, ".git").mkdir()  # Keeps the index in the scratch folder.
            memory = Memory(folder)
            memory.init(arguments.layout)
            build(notes, memory, counts)
            ask(notes, memory, arguments, counts)
        show(name, counts)
        total += counts
    show("all", total)


if __name__ == "__main__":
    main()
