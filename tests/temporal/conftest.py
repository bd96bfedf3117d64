import json
import os
import socket
import subprocess
import sys

import pytest

from support.world import CLEW, require, until

TEMPORAL = os.environ.get("CLEW_TEST_TEMPORAL", "")


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


class Server:
    """`temporal server start-dev`, on the loopback address only."""

    def __init__(self, home):
        port = free_port()
        self.address, self._env = f"127.0.0.1:{port}", {"HOME": str(home)}
        line = [TEMPORAL, "server", "start-dev", "--headless", "--ip", "127.0.0.1", "--port", str(port)]
        self.process = subprocess.Popen(line, env=self._env, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)

    def ask(self, *args):
        line = [TEMPORAL, *args, "--address", self.address, "--output", "json"]
        done = subprocess.run(line, env=self._env, capture_output=True, timeout=60)
        return json.loads(done.stdout) if done.returncode == 0 else None


@pytest.fixture(scope="session")
def server(tmp_path_factory):
    require(TEMPORAL and os.access(TEMPORAL, os.X_OK), "CLEW_TEST_TEMPORAL does not name the temporal program")
    pytest.importorskip("temporalio")
    started = Server(tmp_path_factory.mktemp("temporal"))
    try:
        assert until(lambda: started.ask("operator", "namespace", "describe", "--namespace", "default"))
        yield started
    finally:
        started.process.kill()
        started.process.wait()


class Farm:
    """A world with a remote, and workers that each have a home of their own, with no git identity in it."""

    def __init__(self, world, server):
        self.w, self.server = world, server
        self.remote = str(world.side / "remote.git")
        self.flags = ["--temporal", server.address, "--remote", self.remote]
        world.sh(f"git init -q --bare {self.remote}")
        world.agent_flags = []  # The coordinator has no agent, unless a test gives it one.

    def worker(self, name, *flags, remote=None, cwd=None, **variables):
        """Its agent finds its name in $WORKER."""
        w, home = self.w, self.w.side / f"home-{name}"
        home.mkdir(exist_ok=True)
        agent = [] if "--agent" in flags else ["--agent-cmd", f"bash {w.side}/bin/agent"]
        line = [CLEW, "worker", "--temporal", self.server.address, "--remote", remote or self.remote, *agent, *flags]
        return self._start(line, name, cwd or home, {"HOME": str(home), "WORKER": name, **variables})

    def start(self, *flags, **constants):
        """A run in the background. `constants` shorten the waits in `clew.temporal.workflow`."""
        code = f"import clew.cli, clew.temporal.workflow as w; vars(w).update({constants!r}); clew.cli.main()"
        return self._start(
            [*([sys.executable, "-c", code] if constants else [CLEW]), "run", *self.flags, *flags], "run"
        )

    def run(self, *flags):
        return self.w.run(*self.flags, *flags, seconds=120)

    def _start(self, line, name, cwd=None, variables=None):
        with open(self.w.side / f"{name}.log", "ab") as log:
            process = subprocess.Popen(
                line,
                cwd=cwd or self.w.repo,
                env=self.w.env | (variables or {}),
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                start_new_session=True,
            )
        self.w.started.append(process)
        return process

    def log(self, name="run"):
        return (self.w.side / f"{name}.log").read_text()

    def says(self, name, text, times=1):
        assert until(lambda: self.log(name).count(text) >= times), f"{text!r} is not in:\n{self.log(name)}"

    def ends(self, process, code):
        assert until(lambda: process.poll() is not None, 120), self.log()
        assert process.returncode == code, self.log()

    def remote_refs(self):
        return self.w.sh(f"git -C {self.remote} for-each-ref --format='%(refname)'").split()

    def tickets(self):
        return self.w.sh("git for-each-ref refs/clew/tickets").splitlines()

    def iterations(self):
        """The action of each iteration that was committed."""
        return sorted(self.w.sh("git log --format='%(trailers:key=Clew-Action,valueonly)'").split())


@pytest.fixture
def farm(w, server):
    return Farm(w, server)
