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
        port, self._mark, self.log = free_port(), f"mark-{os.urandom(8).hex()}", home / "log"
        self.address, self._env = f"127.0.0.1:{port}", {"HOME": str(home)}
        line = [TEMPORAL, "server", "start-dev", "--headless", "--ip", "127.0.0.1", "--port", str(port)]
        with self.log.open("ab") as log:
            self.process = subprocess.Popen([*line, "--namespace", self._mark], env=self._env, stdout=log, stderr=log)

    def comes_up(self):
        """It exits if one of its ports was taken meanwhile. The mark tells it from a server that took this one."""
        ready = ("operator", "namespace", "describe", "--namespace", self._mark)
        return until(lambda: self.process.poll() is not None or self.ask(*ready), 120) and self.process.poll() is None

    def ask(self, *args):
        line = [TEMPORAL, *args, "--address", self.address, "--output", "json"]
        try:
            return json.loads(subprocess.run(line, env=self._env, capture_output=True, timeout=60, check=True).stdout)
        except subprocess.SubprocessError:
            return None


@pytest.fixture(scope="session")
def server(tmp_path_factory):
    require(TEMPORAL and os.access(TEMPORAL, os.X_OK), "CLEW_TEST_TEMPORAL does not name the temporal program")
    pytest.importorskip("temporalio")
    home = tmp_path_factory.mktemp("temporal")
    for _ in range(4):
        started = Server(home)
        try:
            if started.comes_up():
                yield started
                return
        finally:
            started.process.kill()
            started.process.wait()
    pytest.fail(f"The Temporal server does not start:\n{started.log.read_text()[-3000:]}")


def clew(prelude):
    """The command line of a clew that runs this Python first."""
    return [sys.executable, "-c", f"{prelude}\nimport clew.cli; clew.cli.main()"] if prelude else [CLEW]


class Farm:
    """A world with a remote, and workers that each have a home of their own, with no git identity in it."""

    def __init__(self, world, server):
        self.w, self.server = world, server
        self.remote = str(world.side / "remote.git")
        self.address, self.url = server.address, self.remote
        """How runs and workers reach the server and the remote."""
        world.sh(f"git init -q --bare {self.remote}")
        world.agent_flags = []  # The coordinator has no agent, unless a test gives it one.

    @property
    def flags(self):
        return ["--temporal", self.address, "--remote", self.url]

    @staticmethod
    def timing(module, **constants):
        """A prelude that changes constants of a module of the Temporal executor, and fails if one has been renamed."""
        changes = (f"m.{name}; m.{name} = {value}" for name, value in constants.items())
        return "; ".join([f"import clew.engine.executors.temporal.{module} as m", *changes])

    def worker(self, name, *flags, remote=None, cwd=None, prelude="", **variables):
        """Its agent finds its name in $WORKER."""
        w, home = self.w, self.w.side / f"home-{name}"
        home.mkdir(exist_ok=True)
        agent = [] if "--agent" in flags else ["--agent-cmd", f"bash {w.side}/bin/agent"]
        line = [*clew(prelude), "worker", "--temporal", self.address, "--remote", remote or self.url, *agent, *flags]
        return self._start(line, name, cwd or home, {"HOME": str(home), "WORKER": name, **variables})

    def start(self, *flags, prelude=""):
        """A run in the background."""
        return self._start([*clew(prelude), "run", *self.flags, *flags], "run")

    def run(self, *flags):
        return self.w.run(*self.flags, *flags)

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
        return (self.w.side / f"{name}.log").read_text(errors="replace")  # It may be read in the middle of a write.

    def says(self, name, text, times=1):
        assert until(lambda: self.log(name).count(text) >= times, 120), f"{text!r} is not in:\n{self.log(name)}"

    def ends(self, process, code):
        assert until(lambda: process.poll() is not None, 240), self.log()
        assert process.returncode == code, self.log()

    def pollers(self):
        """The workers that the server has seen asking for attempts."""
        from clew.engine.executors.temporal.remote import Remote

        asked = ("--task-queue", Remote(self.url).queue, "--task-queue-type", "activity")
        return (self.server.ask("task-queue", "describe", *asked) or {}).get("pollers") or []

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
