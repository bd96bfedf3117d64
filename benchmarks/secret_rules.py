"""How many generated fake secrets the rules catch, how often they raise a false alarm, and how fast they are.

Usage: python benchmarks/secret_rules.py [--seed N] [FOLDER...]
Each FOLDER should hold no real secret: everything found in it is listed as an alarm.
"""

import argparse
import random
import sys
import time
from collections import Counter
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))

from clew.base.secrets import find

from support.fake_secrets import fakes, harmless


def scan(folder: Path) -> None:
    files = size = alarms = 0
    seconds = 0.0
    for path in sorted(folder.rglob("*")):
        data = path.read_bytes() if path.is_file() else b"\0"
        if b"\0" in data:
            continue
        text = data.decode(errors="replace")
        started = time.process_time()
        found = find(text, wary=path.suffix == ".md")
        seconds += time.process_time() - started
        files, size, alarms = files + 1, size + len(data), alarms + len(found)
        for secret in found:
            print(f"  {path}:{text.count(chr(10), 0, secret.start) + 1}: {secret.kind}")
    print(f"{folder}: {alarms} alarms in {files:,} text files, {size / 1e6:.1f} MB, at {size / 1e6 / seconds:.0f} MB/s")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folders", nargs="*", type=Path)
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()
    chance = random.Random(arguments.seed)
    planted = [fake for _ in range(10) for fake in fakes(chance)]
    missed = Counter(kind for kind, _, line in planted if not find(line))
    print(f"caught {len(planted) - missed.total()} of {len(planted)} fakes; missed: {dict(missed) or 'none'}")
    notes = [line for _ in range(100) for line in harmless(chance)]
    print(f"{sum(bool(find(line, wary=True)) for line in notes)} alarms in {len(notes)} hashes and UUIDs")
    for folder in arguments.folders:
        scan(folder)


if __name__ == "__main__":
    main()
