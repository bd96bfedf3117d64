"""Attaches clew's listeners to pytest and unittest when they are imported, so that other programs pay nothing."""

from __future__ import annotations

import os
import sys
from importlib.machinery import ModuleSpec, PathFinder

TYPE_CHECKING = False  # Importing `typing` would slow down every Python that a check starts.
if TYPE_CHECKING:
    from typing import Any

_HERE = os.path.dirname(__file__)


class _RunnerFinder:
    def find_spec(self, name: str, path: Any = None, target: object = None) -> ModuleSpec | None:
        if name.startswith("_clew_"):
            return PathFinder.find_spec(name, [_HERE])
        if name == "_pytest":
            plugins = [os.environ.get("PYTEST_PLUGINS"), "_clew_pytest"]
            os.environ["PYTEST_PLUGINS"] = ",".join(filter(None, plugins))
        spec: Any = PathFinder.find_spec(name, path) if name == "unittest.runner" else None
        if spec:
            load = spec.loader.exec_module

            def load_and_listen(module: Any) -> None:
                load(module)
                __import__("_clew_unittest").listen_to(module.TextTestRunner)

            spec.loader.exec_module = load_and_listen
        return spec  # type: ignore[no-any-return]


def watch() -> None:
    sys.meta_path.insert(0, _RunnerFinder())
    # These options are for a pytest that this file cannot reach.
    options = os.environ.pop("PYTEST_ADDOPTS", "").replace(os.environ.get("CLEW_PYTEST_OPTIONS", ""), "").strip()
    if options:
        os.environ["PYTEST_ADDOPTS"] = options
