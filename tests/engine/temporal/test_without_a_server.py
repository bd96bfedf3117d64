import json
import math
import socket
import subprocess
import sys
from dataclasses import fields

import pytest

from clew.agents import Quota, Reply, Report
from clew.agents.caller import Call
from clew.base.errors import ClewError
from clew.base.usage import Usage
from clew.engine.attempt import Assignment
from clew.repo.git import Repo
from clew.repo.workspace.work import Work

from support import gateways
from support.world import boxes, plan

pytest.importorskip("temporalio")

from clew.engine.executors.temporal import connection, messages
from clew.engine.executors.temporal.remote import Remote


@pytest.mark.parametrize(
    "url",
    [
        "https://git.invalid/team/app",
        "https://me:p@ss@GIT.invalid:8443/team/app.git/",
        "https://git.invalid/team/app.git?token=secret",
        "ssh://git@git.invalid:2222/team/app.git",
        "git@git.invalid:team/app.git",
    ],
)
def test_every_spelling_of_a_remote_has_one_queue_and_a_name_without_credentials(url):
    assert Remote(url).name.removesuffix(".git") == "git.invalid/team/app"
    assert Remote(url).queue == Remote("https://git.invalid/team/app.git").queue
    assert Remote(url).queue != Remote("https://git.invalid/rivals/app.git").queue


def test_a_password_with_a_slash_is_refused_and_not_shown():
    with pytest.raises(ClewError, match="%2F") as caught:
        Remote("https://me:hunter/two@git.invalid/app.git")
    assert "hunter" not in str(caught.value)
    assert Remote("https://git.invalid:8443/@team/app").name == "git.invalid/@team/app"
    assert Remote("ssh://git@[::1]:22/@team/app").name == "[::1]/@team/app"


@pytest.mark.parametrize("url", ["me:hunter2@{}", "hunter2%2Dtoken@{}", "me:x@{}?token=hunter2"])
def test_a_refused_login_is_not_shown(inside, url):
    with gateways.git_http(inside, "me:right") as http, pytest.raises(ClewError) as caught:
        Remote("http://" + url.format(f"{http.host}/app.git")).check(Repo.open(inside.repo))
    assert "git cannot push to 127.0.0.1/app.git: fatal" in str(caught.value) and "hunter2" not in str(caught.value)


def test_a_local_remote_is_the_same_from_any_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert Remote("app.git").queue == Remote(f"file://{tmp_path}/app.git").queue == Remote(f"{tmp_path}/app.git/").queue


def test_messages_come_back_as_they_were_sent():
    call = Call("work", "Caf\udce9", 60, env={"CLEW_ITEM": "a"}, cost_ceiling=math.inf, token_ceiling=500)
    order = messages.Order(Assignment(["key"], "base", call), "1.1", "run", None, (".env",), ["make"], 5, None, 0.2)
    reply = Reply("text", Report("done", learnings=("a",)), Usage(1, 2), "finished", "", 0, 1, "", quota=Quota(0.5))
    for message in (order, messages.OrderResult("w", Usage(1, 2, 0, 0.5), reply=reply, refusal=messages.Refusal("no"))):
        assert messages.load(type(message), json.loads(json.dumps(messages.dump(message)))) == message


def test_a_long_transcript_loses_its_middle_and_keeps_its_report():
    long = "first" + "😀\x01" * 400_000 + "last"
    reply = Reply(long[-200_000:], Report("done", "Made it"), Usage(), "finished", "", 0, 1, long)
    payload = messages.fitted(messages.OrderResult(reply=reply))
    assert len(json.dumps(payload)) <= messages.MAX_PAYLOAD
    arrived = messages.load(messages.OrderResult, payload).reply
    assert arrived.report == reply.report
    assert arrived.transcript.startswith("first") and arrived.transcript.endswith("last")
    assert arrived.transcript.count("too long to send") == 1


@pytest.mark.parametrize("command", ["run", "worker"])
def test_without_the_extra_the_way_to_install_it_is_named(w, command):
    w.setup(plan(boxes(1)))
    code = "import sys; sys.modules['temporalio'] = None; import clew.cli; clew.cli.main()"
    line = [sys.executable, "-c", code, command, "--temporal", "127.0.0.1:7233", "--remote", "."]
    done = subprocess.run(line, cwd=w.repo, env=w.env, capture_output=True, text=True)
    assert done.returncode == 2 and "needs the `temporal` extra" in done.stderr


def test_a_key_that_cannot_be_read_is_not_shown(inside, monkeypatch):
    monkeypatch.setenv("TEMPORAL_API_KEY", "hunter2\udcff")
    with pytest.raises(ClewError, match="not valid unicode") as caught:
        connection.settings("127.0.0.1:7233")
    assert "hunter2" not in str(caught.value)


@pytest.mark.quick
def test_a_server_that_cannot_be_used_is_refused_with_the_cause(w):
    def refusal(address):
        return w.clew("worker", "--agent-cmd", "true", "--temporal", address, "--remote", ".").exits(2).err

    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        address = f"127.0.0.1:{closed.getsockname()[1]}"
        assert f"Cannot use the Temporal server at {address}: Connection refused" in refusal(address)
        assert "a host and a port" in refusal(f"http://{address}")
        w.env["TEMPORAL_TLS_CLIENT_CERT_PATH"] = w.env["TEMPORAL_TLS_CLIENT_KEY_PATH"] = f"{w.side}/absent.pem"
        assert "absent.pem" in refusal(address)


def test_every_finding_of_a_worker_arrives_under_its_own_name():
    found = Work(**{each.name: [each.name] for each in fields(Work) if each.name != "changes"})
    assert messages.load(messages.OrderResult, messages.fitted(messages.OrderResult(work=found))).work == found
