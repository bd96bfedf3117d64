"""The command line. Each module in `commands` is one command: it parses, calls and prints, and holds no logic."""

from clew.cli.dispatch import main

__all__ = ["main"]
