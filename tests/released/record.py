"""Records a release, by running it. The tests then need only the recording.

    mkdir /tmp/release && git archive COMMIT | tar -x -C /tmp/release
    .venv/bin/python tests/released/record.py /tmp/release

It replaces `recorded/VERSION`, and the tests run against every version there. Version 0.1.0 is commit f94f975.
A recording says what people already depend on, so never edit one to make a test pass.
"""

import json
import shlex
import shutil
import socket
import subprocess
import sys
import tempfile
import tomllib
from contextlib import closing
from pathlib import Path

TESTS = Path(__file__).resolve().parents[1]
sys.path[0] = str(TESTS)

from released import offers, recordings, states  # noqa: E402

from support import world  # noqa: E402


def record(checkout, top):
    """Returns the folder of the new recording, which is under `top`."""
    folder, programs = top / "recording", top / "programs"
    programs.mkdir()
    world.system_programs(programs)
    # The installed `clew` names today's entry point, which the release need not have.
    launcher = top / "clew"
    launcher.write_text(f'#!/bin/sh\nexec {shlex.quote(sys.executable)} -m clew "$@"\n')
    launcher.chmod(0o755)
    world.CLEW = str(launcher)

    def fresh(name):
        w = world.World(top / name, programs)
        w.env |= {"PYTHONPATH": str(checkout / "src"), "TZ": "UTC"}
        return closing(w)

    for offer in offers.OFFERS:
        with fresh(f"offer-{offer.__name__}") as w:
            recordings.write(folder / f"{offer.__name__}.json", offer(w))
    for state in states.STATES:
        with fresh(f"state-{state.__name__}") as w:
            state(w)
            states.save(w, folder / state.__name__)
            if state is states.half_finished:
                recordings.write(folder / state.__name__ / "readings.json", states.readings(w))
    return folder


def temporal_messages(checkout, version):
    """These come from private modules, which move. So they are recorded once, while the release has today's layout."""
    if (earlier := recordings.FOLDER / version / "temporal.json").exists():
        return recordings.read(earlier)
    code = "import json, released.test_temporal as it; print(json.dumps(it.recording()))"
    env = {"PYTHONPATH": f"{checkout / 'src'}:{TESTS}"}
    return json.loads(subprocess.check_output([sys.executable, "-c", code], env=env))


def main(checkout):
    version = tomllib.loads((checkout / "pyproject.toml").read_text())["project"]["version"]
    if not (checkout / "src/clew/__main__.py").exists():  # Python would fall back on today's clew without a word.
        sys.exit(f"{checkout} is not a checkout of clew.")
    with tempfile.TemporaryDirectory() as name:
        top = Path(name).resolve()
        folder = record(checkout, top)
        recordings.write(folder / "temporal.json", temporal_messages(checkout, version))
        for path in filter(Path.is_file, folder.rglob("*")):
            for local in (str(top), str(checkout), str(TESTS), sys.prefix, f"@{socket.gethostname()}"):
                if local in path.read_text():
                    sys.exit(f"{path.relative_to(folder)} holds {local}, which belongs to this machine.")
        shutil.rmtree(recordings.FOLDER / version, ignore_errors=True)
        shutil.copytree(folder, recordings.FOLDER / version)


if __name__ == "__main__":
    main(Path(sys.argv[1]).resolve()) if len(sys.argv) == 2 else sys.exit(__doc__)
