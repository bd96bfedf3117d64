"""A program for the real-CLI tests: call the agent named first with the request given as JSON, and pickle the reply."""

import json
import pickle
import sys
import tempfile
from pathlib import Path

from clew.agents import AgentSession, Request, choose
from clew.agents.agent import run_request
from clew.base import config
from clew.base.process import Guardian
from clew.base.process.sandbox import sandbox

if __name__ == "__main__":
    name, options, output = sys.argv[1], json.loads(sys.argv[2]), Path(sys.argv[3])
    if "session" in options:
        options["session"] = AgentSession(options["session"])
    confine = sandbox(Path(tempfile.mkdtemp(dir=output.parent)), []) if options.pop("sandbox", False) else None
    stop_at = options.pop("stop_at", None)  # The call is stopped once this file exists.
    request = Request(**{"prompt": "Do the task.", "role": "work", "cwd": Path.cwd(), "timeout": 400} | options)
    with Guardian(confine=confine) as guardian:
        output.write_bytes(
            pickle.dumps(
                run_request(
                    choose(name, None, config.load(Path.cwd())),
                    request,
                    guardian,
                    should_stop=lambda: bool(stop_at) and Path(stop_at).exists(),
                )
            )
        )
