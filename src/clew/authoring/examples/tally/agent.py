"""The demo's stand-in for a coding agent: a plain script with fixed edits, and no model.

It gets what any agent gets, the prompt on standard input and the CLEW_ variables, and ends with a report. Its first
try at contractions is wrong on purpose, and it says `done` all the same.
"""

import os
import re
import sys
import time
from pathlib import Path

COMMAND = """

def main():
    parser = argparse.ArgumentParser(description="Print a file's commonest words.")
    parser.add_argument("file")
    parser.add_argument("--top", type=int, default=10, help="how many words to print")
    arguments = parser.parse_args()
    with open(arguments.file, encoding="utf-8") as file:
        for word, count in tally(file.read()).most_common(arguments.top):
            print(count, word)


if __name__ == "__main__":
    main()
"""
COMMAND_TEST = """\
import subprocess
import sys
import unittest


class Command(unittest.TestCase):
    def test_it_prints_the_commonest_words(self):
        done = subprocess.run([sys.executable, "tally.py", "story.txt", "--top", "2"], capture_output=True, text=True)
        self.assertEqual(done.stdout.splitlines(), ["5 the", "3 thread"])
"""
README = """\
# tally

Prints a file's commonest words.

    $ python3 tally.py story.txt --top 2
    5 the
    3 thread
"""
SOURCE = Path("tally.py")


def doing(what):
    print(what, flush=True)
    time.sleep(0.25 if "--paced" in sys.argv else 0)  # So that a person can follow it.


def find_words_with(expression):
    doing("Reading tally.py")
    doing("Editing words()")
    SOURCE.write_text(re.sub(r"re\.findall\(.*", lambda _: f"re.findall({expression})", SOURCE.read_text()))


def work(action, attempt):
    if "letter case" in action:
        find_words_with('r"[a-z]+", text.lower()')
        return "Summary: words() lowers the text first."
    if "contraction" in action and attempt == 1:
        find_words_with('r"[a-z\']+", text.lower()')
        return "Summary: Apostrophes now count as letters."
    if "contraction" in action:
        find_words_with('r"[a-z]+(?:\'[a-z]+)*", text.lower()')
        return "Summary: An apostrophe counts only between letters.\nLearning: Apostrophes are quotation marks too."
    if "--top" in action:
        doing("Writing tests/test_command.py")
        Path("tests/test_command.py").write_text(COMMAND_TEST)
        doing("Adding main() to tally.py")
        SOURCE.write_text(SOURCE.read_text().replace("import re\n", "import argparse\nimport re\n") + COMMAND)
        return "Summary: Added main().\nHandoff: --top defaults to 10.\nFollow-up: Letters such as é are not counted."
    doing("Writing README.md")
    Path("README.md").write_text(README)
    return "Summary: Wrote the README."


def review():
    doing("Reading README.md")
    shown = Path("README.md").exists() and "tally.py story.txt" in Path("README.md").read_text()
    return "Verdict: pass" if shown else "The README has no example.\nVerdict: fail"


if __name__ == "__main__":
    sys.stdin.read()
    if os.environ["CLEW_ROLE"] == "review":
        print(review())
    else:
        print("Result: done\n" + work(os.environ["CLEW_ACTION"], int(os.environ["CLEW_ATTEMPT"])))
