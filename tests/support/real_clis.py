"""Run a command with one real agent CLI on its PATH, talking to the mock model and to nothing else.

    ran, requests = real_clis.run(w, "codex", [[{"shell": "touch a"}, {"say": "Result: done"}]], [CLEW, "run"])

The command gets the world's folder, home and variables, a dummy key, and a network namespace that has only loopback.
CLEW_TEST_CLIS lists, as PATH does, the folders that hold the CLIs and Node. `mock_model.py` describes the script.
"""

import fcntl
import json
import os
import shutil
import socket
import struct
import subprocess
import sys
import tempfile
import threading
from functools import cache
from pathlib import Path

PORT = 8765  # Always free, as each run has a namespace of its own.
URL = f"http://127.0.0.1:{PORT}"

ENVIRONMENTS = {
    "claude": {
        "ANTHROPIC_BASE_URL": URL,
        "ANTHROPIC_API_KEY": "dummy",
        "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
    },
    "codex": {"MOCK_KEY": "dummy"},
    "gemini": {"GOOGLE_GEMINI_BASE_URL": URL, "GEMINI_API_KEY": "dummy"},
    "opencode": {"OPENCODE_DISABLE_AUTOUPDATE": "1", "OPENCODE_DISABLE_MODELS_FETCH": "1"},
    "copilot": {
        "COPILOT_PROVIDER_BASE_URL": f"{URL}/v1",
        "COPILOT_PROVIDER_API_KEY": "dummy",
        "COPILOT_MODEL": "gpt-4o",
        "COPILOT_OFFLINE": "true",
    },
    "qwen": {"OPENAI_BASE_URL": f"{URL}/v1", "OPENAI_API_KEY": "dummy", "OPENAI_MODEL": "m"},
}
CODEX = f"""\
model_provider = "mock"
check_for_update_on_startup = false
analytics.enabled = false
model_providers.mock = {{name = "mock", base_url = "{URL}/v1", env_key = "MOCK_KEY", wire_api = "responses"}}
"""
GEMINI = {
    "model": {"name": "gemini-2.5-pro"},
    "security": {"auth": {"selectedType": "gemini-api-key"}},
    "privacy": {"usageStatisticsEnabled": False},
    "general": {"enableAutoUpdate": False, "enableAutoUpdateNotification": False, "maxAttempts": 2},
}
OPENCODE = {
    "model": "mock/m",
    "provider": {
        "mock": {
            "npm": "@ai-sdk/openai-compatible",
            "options": {"baseURL": f"{URL}/v1", "apiKey": "dummy"},
            "models": {"m": {"cost": {"input": 3, "output": 15}}},
        }
    },
}
SETTINGS = {
    "codex": (".codex/config.toml", CODEX),
    "gemini": (".gemini/settings.json", json.dumps(GEMINI)),
    "opencode": (".config/opencode/opencode.json", json.dumps(OPENCODE)),
}


def run(w, cli, conversations, argv, *, env=None, seconds=600):
    """Returns the command's `Ran`, and the mock's log of model requests. In `env`, None removes a variable.

    A settings file that the test has already written in the world's home is left alone.
    """
    from support.world import Ran, require

    folders = os.environ.get("CLEW_TEST_CLIS", "")
    program(cli)
    require(_can_isolate(), "`unshare -rn` cannot make a network namespace here")
    if cli in SETTINGS and not (path := w.home / SETTINGS[cli][0]).exists():
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(SETTINGS[cli][1])
    folder = Path(tempfile.mkdtemp(dir=w.side))
    (folder / "script.json").write_text(json.dumps({"conversations": conversations}))
    (folder / "requests.jsonl").touch()
    variables = w.env | {"PATH": f"{folders}:{w.env['PATH']}"} | ENVIRONMENTS[cli] | (env or {})
    done = subprocess.run(
        [shutil.which("unshare"), "-rn", sys.executable, __file__, folder, str(seconds), *argv],
        cwd=w.repo,
        env={name: value for name, value in variables.items() if value is not None},
        stdin=subprocess.DEVNULL,
        capture_output=True,
    )
    requests = [json.loads(line) for line in (folder / "requests.jsonl").read_text().splitlines()]
    ran = Ran(done.returncode, done.stdout.decode(errors="replace"), done.stderr.decode(errors="replace"))
    return ran, [request for request in requests if request["conversation"] is not None]


def program(name):
    from support.world import require

    folders = os.environ.get("CLEW_TEST_CLIS", "")
    found = folders and shutil.which(name, path=folders)
    require(found, f"{name} is not in the folders that CLEW_TEST_CLIS lists")
    return found


@cache
def _can_isolate():
    return bool(shutil.which("unshare")) and subprocess.run(["unshare", "-rn", "true"]).returncode == 0


def _inside(folder, seconds, *argv):
    from mock_model import MockModel

    with socket.socket() as probe:
        fcntl.ioctl(probe, 0x8914, struct.pack("16sH22x", b"lo", 1))  # SIOCSIFFLAGS, IFF_UP: `ip link set lo up`
    server = MockModel(json.loads(Path(folder, "script.json").read_text()), Path(folder, "requests.jsonl"), PORT)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    return subprocess.run(argv, timeout=float(seconds)).returncode


if __name__ == "__main__":
    sys.exit(_inside(*sys.argv[1:]))
