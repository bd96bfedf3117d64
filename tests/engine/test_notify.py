import json
import threading
import time
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from clew.base.config import Config
from clew.base.events import Events
from clew.engine.observers.notify import notifier

from support.world import FAKE_KEY, boxes, plan

RECORD = 'printf "%s|%s|%s|%s\\n" "$CLEW_EVENT" "$CLEW_SIGNAL" "$CLEW_PLAN" "$CLEW_TITLE" >> "$SIDE/sent"'


@pytest.fixture
def listener():
    """A real HTTP server on loopback. It refuses any path that holds `refuse`."""

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            server.got.append(json.loads(self.rfile.read(int(self.headers["Content-Length"]))))
            self.send_response(403 if "refuse" in self.path else 200)
            self.end_headers()

        def log_message(self, *_):
            pass

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        server.got, server.url = [], f"json://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        yield server
        server.shutdown()


def wired(command, seconds=240):
    warnings = []
    emit = Events(lambda event: event.event == "warning" and warnings.append(event.text))
    emit.listeners.insert(0, notifier(Config(notify_cmd=command), "PRD.md", emit, seconds=seconds))
    return emit, warnings


def test_a_url_is_told_and_one_that_fails_is_not_shown(w, listener):
    w.setup(plan(boxes(1)), files={".clew/config.toml": f'notify = ["{listener.url}/hook"]\n'})
    w.env["CLEW_NOTIFY"] = f"{listener.url}/refuse-HUSH nonsense://HUSH"
    ran = w.run().exits(0)
    assert [(got["title"], got["type"]) for got in listener.got] == [("clew: Job is complete", "success")] * 2
    assert "1 of 1 done: 1 verified." in listener.got[0]["message"]
    assert "URL 2 (json) failed: it was refused" in ran.out
    assert "URL 3 (nonsense) failed: Apprise does not understand it" in ran.out
    assert "HUSH" not in ran.text + w.sh("git log -p; grep -r HUSH .git/clew")


def test_a_command_gets_the_question_as_text(w):
    script = "echo 'Result: blocked'; echo 'Question: $(touch $SIDE/ran) or `touch $SIDE/ran`?'"
    command = f'{RECORD}; cat > "$SIDE/message"'
    w.setup(plan(boxes(1)), script, {".clew/config.toml": f"notify_cmd = '{command}'\n"})
    w.run().exits(3)
    assert (w.side / "sent").read_text() == "finished|BLOCKED_NEED_HUMAN|PRD.md|clew: Job needs you\n"
    assert "1.1 Create out/t1: $(touch $SIDE/ran) or" in (w.side / "message").read_text()
    assert not (w.side / "ran").exists()


def test_only_a_long_wait_is_told_and_only_once(inside):
    emit, warnings = wired(RECORD)
    for seconds in (30, 3_600, 3_601, 7_200):
        emit("waiting", "The quota is used up.", until=time.time() + seconds)
    emit("finished", "Stopped by Ctrl-C.", signal="CONTINUE", exit_code=130)
    assert (inside.side / "sent").read_text() == "waiting||PRD.md|clew: PRD.md is waiting for its agent\n" * 2
    assert not warnings


def test_a_secret_in_a_blocker_is_masked(inside):
    emit, _ = wired('cat > "$SIDE/message"')
    blockers = [{"id": "1.1", "text": f"{'x' * 50} {FAKE_KEY}", "question": f"Is {FAKE_KEY} right?"}]
    emit("finished", "1.1: Is it right?", signal="BLOCKED_NEED_HUMAN", exit_code=3, blockers=blockers)
    message = (inside.side / "message").read_text()
    assert "right?" in message
    assert FAKE_KEY[13:25] not in message


@pytest.mark.parametrize(
    ("command", "seconds", "why"), [("echo HUSH; exit 7", 240, "exit 7"), ("sleep 300", 0.2, "it took more than 0.2s")]
)
def test_a_failing_command_is_a_warning(inside, command, seconds, why):
    emit, warnings = wired(command, seconds=seconds)
    emit("finished", "Done.", signal="TASK_COMPLETE", exit_code=0)
    assert warnings == [f"The notification to `notify_cmd` failed: {why}."]
