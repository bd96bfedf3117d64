"""The command line. Each module in `commands` is one command: it parses, calls and prints, and holds no logic."""

import sys

from clew.cli.menu import help_text


def main() -> None:
    if sys.argv[1:] in (["--help"], ["-h"]):
        print(help_text())
        return
    from clew.cli.dispatch import dispatch

    dispatch()
