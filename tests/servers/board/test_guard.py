import signal
from http.client import HTTPConnection

import psutil
import pytest

from support.world import FAKE_KEY, HONEST, boxes, plan


def test_requests_without_the_token_or_from_elsewhere_are_refused(w, board):
    w.setup(plan("- [ ] Create out/t1\n  - Approval: required\n"))
    form, own, approve = board.form("approve", path="PRD.md"), f"http://{board.host}", f"{board.root}approve"
    for path in ("/", "/plan?path=PRD.md", "/style.css", f"{board.root[:-2]}/", f"{board.root[:-1]}x/", "/%C3%A9/"):
        status, text = board.request(path)
        assert status == 403 and board.root not in text
    assert board.request("/approve", form, Origin=own)[0] == 403
    assert board.request(board.root, Host="rebound.example")[0] == 403
    assert board.request(board.root, Origin="http://other.example")[0] == 403
    assert board.request(approve, form, Host="127.0.0.1.example", Origin="http://127.0.0.1.example")[0] == 403
    for headers in ({}, {"Origin": "null"}, {"Origin": "http://other.example"}, {"Origin": "http://127.0.0.1:1"}):
        assert board.request(approve, form, **headers)[0] == 403
    board.get("approve", 405, **form)
    assert w.states() == ["blocked"]
    assert board.post("approve", form).startswith("Approved 1.1.")
    assert "default-src 'none'" in board.response.headers["Content-Security-Policy"]
    assert w.states() == ["open"]


def test_it_serves_only_what_it_lists(w, board):
    (w.side / "private.md").write_text("# PRIVATE\n- [ ] PRIVATE zebra\n")
    files = {"MEMORY.md": f"# Memory\n- The zebra key is {FAKE_KEY}\n", "README.md": "- [ ] PRIVATE\n", ".env": "A=1"}
    w.setup(plan(boxes(1)), HONEST, files)
    for link in ("memory/link.md", "plans/link.md", ".clew/rules/link.md", ".clew/insights/link.md"):
        (w.repo / link).parent.mkdir(parents=True, exist_ok=True)
        (w.repo / link).symlink_to(w.side / "private.md")
    for path in ("../side/private.md", str(w.side / "private.md"), "README.md", ".env", ".git/config", "\0", ""):
        board.get("plan", 404, path=path)
        board.get("report", 404, path=path)
        board.get("memory-file", 404, file=path)
    board.get("plan", 404, path="plans/link.md")
    board.get("memory-file", 404, file="memory/link.md")
    board.get("../app.py", 404)
    pages = [*map(board.get, ("", "rules", "insights", "memory")), board.get("memory", q="zebra")]
    pages.append(board.get("memory-file", file="MEMORY.md"))
    assert "zebra key" in pages[-1] and "zebra key" in pages[-2]
    assert not any("PRIVATE" in page or FAKE_KEY[13:40] in page for page in pages)


def test_a_form_that_is_cut_off_does_nothing(w, board):
    """The fixture holds that the board prints no traceback."""
    w.setup(plan(boxes(1)))
    connection = HTTPConnection(board.host, timeout=240)
    headers = {"Origin": f"http://{board.host}", "Content-Length": "99", "Expect": "100-continue"}
    connection.request("POST", f"{board.root}note", headers=headers)
    assert connection.sock.recv(100).startswith(b"HTTP/1.1 100")  # The board has begun to read the form.
    connection.send(b"path=PRD.md&text=HALF")
    connection.close()
    assert "HALF" not in board.get("plan", path="PRD.md")


@pytest.mark.quick
def test_it_listens_on_loopback_and_ends_cleanly(w, board):
    listening = [c.laddr for c in psutil.Process(board.process.pid).net_connections() if c.status == "LISTEN"]
    assert [f"{ip}:{port}" for ip, port in listening] == [board.host] and listening[0].ip == "127.0.0.1"
    assert "already in use" in w.clew("board", "--port", str(listening[0].port)).exits(2).err
    board.get()
    board.process.send_signal(signal.SIGINT)
    assert board.process.wait(240) == 0
    assert not (w.repo / ".git/clew").exists()
