"""The `sandbox` setting, which confines agents and checks to the folder that they work in."""

import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from clew.base.config import Config
from clew.base.options import Options
from clew.base.process import Confine
from clew.repo.git import Repo

_SCRATCH_PREFIX = "clew-sandbox-"


def wants_sandbox(options: Options, config: Config) -> bool:
    return options.sandbox or config.sandbox


def inside_sandbox() -> bool:
    """Whether this process was itself started in clew's sandbox, as a check of a run is."""
    return Path(os.environ.get("TMPDIR", "")).name.startswith(_SCRATCH_PREFIX)


@contextmanager
def open_sandbox(options: Options, config: Config, repo: Repo | None = None) -> Iterator[Confine | None]:
    """The `confine` to give a Guardian, or None if no sandbox is asked for. `repo`'s git folder stays read-only."""
    if not wants_sandbox(options, config):
        yield None
        return
    from clew.base.process.sandbox import sandbox

    with tempfile.TemporaryDirectory(prefix=_SCRATCH_PREFIX, ignore_cleanup_errors=True) as scratch:
        yield sandbox(Path(scratch), read_only=[repo.common_dir] if repo else [])
