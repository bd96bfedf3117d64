import os
import signal
import time

import pytest

from support.world import World, system_programs

# Daily logs are named by the date, so the tests run in a zone where it is about noon and no midnight can pass.
# Workers inherit the choice.
os.environ["TZ"] = os.environ.setdefault("CLEW_TEST_ZONE", f"NOON{time.gmtime().tm_hour - 12:+}")
time.tzset()
# Under `nohup` a run rightly ignores a hangup, and the runs that the tests start would inherit that.
signal.signal(signal.SIGHUP, signal.SIG_DFL)


def pytest_addoption(parser):
    parser.addoption("--all", action="store_true", help="Run every test, and not only the quick ones.")


@pytest.hookimpl(tryfirst=True)  # Before `-m` selects by these marks.
def pytest_collection_modifyitems(config, items):
    """A test that starts clew as a process is slow unless it is marked quick. Any other is quick unless marked slow."""
    for item in items:
        starts_clew = "w" in item.fixturenames and "inside" not in item.fixturenames
        if item.get_closest_marker("outside") or (starts_clew and not item.get_closest_marker("quick")):
            item.add_marker("slow")
    nothing_chosen = config.args_source == config.ArgsSource.TESTPATHS and not config.option.keyword
    if nothing_chosen and not config.option.all:
        config.option.markexpr = config.option.markexpr or "not slow"


@pytest.fixture(scope="session")
def programs(tmp_path_factory):
    return system_programs(tmp_path_factory.mktemp("programs"))


@pytest.fixture
def w(tmp_path, programs):
    """An empty repository, with a home and a PATH of its own."""
    world = World(tmp_path, programs)
    yield world
    world.close()


@pytest.fixture
def inside(w, monkeypatch):
    """The same, for tests that call clew's Python code: this process takes the world's folder and variables."""
    for name in list(os.environ):
        if not name.startswith(("PYTEST_", "CLEW_TEST_")):
            monkeypatch.delenv(name)
    for name, value in w.env.items():
        monkeypatch.setenv(name, value)
    monkeypatch.chdir(w.repo)
    return w
