"""The environment of the agents, checks and hooks that a run starts."""

import os
import shlex
import shutil
import sys

from clew.base import config
from clew.base.files import write_atomic
from clew.base.options import Options
from clew.base.process import Confine, Guardian
from clew.repo.git import Repo, history

RUN_MARK = "CLEW_RUN"
"""Set for everything that a run starts, so that the commands that steer can refuse its own agent."""
TEMPORAL_KEYS = ("TEMPORAL_API_KEY", "TEMPORAL_TLS_CLIENT_KEY_DATA", "TEMPORAL_CODEC_AUTH", "TEMPORAL_GRPC_META_")
"""Whoever has these can give orders to workers, so in a run that uses workers no agent or check inherits them."""


def new_guardian(repo: Repo, family: str, confine: Confine | None, options: Options | None = None) -> Guardian:
    env = {RUN_MARK: str(repo.common_dir)} | history.marking(repo)
    if options and (options.agent or options.agent_cmd):
        env[config.RUN_AGENT] = f"agent={options.agent}" if options.agent else f"agent_cmd={options.agent_cmd}"
    hidden = TEMPORAL_KEYS if options and options.temporal else ()
    if not shutil.which("clew"):
        # Checks may call `clew check`. Only clew is added to their PATH, and not the Python that it is installed in.
        script = repo.store.launcher
        write_atomic(script, f'#!/bin/sh\nexec {shlex.quote(sys.executable)} -P -m clew "$@"\n'.encode())
        script.chmod(0o755)
        env["PATH"] = f"{os.environ.get('PATH', os.defpath)}{os.pathsep}{script.parent}"
    return Guardian(lock=repo.lock, family=family, confine=confine, env=env, hidden=hidden)
