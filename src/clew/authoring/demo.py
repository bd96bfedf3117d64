"""`clew demo`: a small real project in a scratch repository."""

import shlex
import shutil
import sys
import tempfile
from pathlib import Path

from clew.authoring.repository import make_repository
from clew.base.errors import ClewError

_EXAMPLE = Path(__file__).parent / "examples" / "tally"
SCRIPTED_AGENT = shlex.join([sys.executable, str(_EXAMPLE / "agent.py")])


def create_project(folder: Path | None) -> Path:
    """Copy the example into a new repository, and return its plan."""
    if folder and folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise ClewError(f"{folder} is not empty.", "Name a new folder, or leave it out to use a temporary one.")
    root = (folder or Path(tempfile.mkdtemp(prefix="clew-demo-"))).resolve()
    shutil.copytree(_EXAMPLE / "project", root, dirs_exist_ok=True, ignore=shutil.ignore_patterns("__pycache__"))
    (root / ".gitignore").write_text("__pycache__/\n")
    plan = root / "PRD.md"
    if not shutil.which("python3"):
        plan.write_text(plan.read_text().replace("python3 ", f"{shlex.quote(sys.executable)} "))
    make_repository(root, identity=("clew demo", "demo@clew.invalid"))
    return plan
