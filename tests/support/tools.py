"""The real tools of other people's projects, from the folder that `.ci/install` fills."""

import os
import shutil
import sys
from pathlib import Path

from support.world import require

_FOLDERS = ("linters/node_modules/.bin", "node/bin", "git/bin", "runners/node_modules/.bin", "go/bin", "rust/bin")


def installed(path):
    found = Path(os.environ.get("CLEW_TEST_TOOLS", "CLEW_TEST_TOOLS-is-not-set"), path)
    require(found.exists(), f"needs {path}, in the folder that CLEW_TEST_TOOLS names")
    return found


def use_pytest(w):
    """The one that runs these tests, as the world's own."""
    (w.side / "bin/pytest").symlink_to(Path(sys.executable).with_name("pytest"))


def use(w, *programs):
    """Put these first on the world's PATH."""
    folders = os.pathsep.join(str(installed(folder)) for folder in _FOLDERS)
    for name in (*programs, "node"):
        found = shutil.which(name, path=folders) or shutil.which(name)
        require(found, f"{name} is not installed")
        (w.side / "bin" / name).unlink(missing_ok=True)
        (w.side / "bin" / name).symlink_to(found)
