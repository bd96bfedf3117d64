"""Removing what Python has compiled from files that have since changed.

Python trusts a `.pyc` whose source has the same size and the same time in whole seconds. An edit of one operator, made
or undone within a second, would leave a check running the code that was there before.
"""

from collections import defaultdict
from collections.abc import Iterable
from contextlib import suppress
from importlib.util import cache_from_source
from pathlib import Path


def forget(root: Path, changed: Iterable[str]) -> None:
    modules: dict[Path, set[str]] = defaultdict(set)
    for source in (root / path for path in changed if path.endswith(".py")):
        for folder in (source.parent / "__pycache__", Path(cache_from_source(str(source))).parent):
            modules[folder].add(source.name.partition(".")[0])
    for folder, names in modules.items():
        for compiled in folder.glob("*.pyc"):
            if compiled.name.partition(".")[0] in names:
                with suppress(OSError):
                    compiled.unlink()
