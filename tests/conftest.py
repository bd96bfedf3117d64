import os
import time

import pytest

from support.world import World, system_programs

# Daily logs are named by the date, so the tests run in a zone where it is about noon and no midnight can pass.
# Workers inherit the choice.
os.environ["TZ"] = os.environ.setdefault("CLEW_TEST_ZONE", f"NOON{time.gmtime().tm_hour - 12:+}")
time.tzset()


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
