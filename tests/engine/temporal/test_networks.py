"""Temporal over TLS, and git over HTTP and its own protocol."""

import contextlib
import os
import shutil
import signal

import pytest

from support import gateways
from support.world import HANG, HONEST, alive, boxes, plan, require, until

pytestmark = pytest.mark.outside


@pytest.fixture
def behind_tls(farm, w):
    """Puts a proxy in front of the server, and gives everything in the world the credentials that it asks for."""
    require(shutil.which("openssl"), "openssl is not installed")
    gateways.make_certificates(w.side)
    with contextlib.ExitStack() as stack:

        def start(*, mutual):
            proxy = gateways.TlsProxy(farm.server.address, w.side, mutual=mutual)
            farm.address = stack.enter_context(contextlib.closing(proxy)).address
            if mutual:
                files = {"SERVER_CA_CERT": "ca.pem", "CLIENT_CERT": "client.pem", "CLIENT_KEY": "client.key"}
                w.env |= {f"TEMPORAL_TLS_{name}_PATH": f"{w.side}/{file}" for name, file in files.items()}
            else:  # As with Temporal Cloud: only a key, and a certificate that the system trusts.
                w.env |= {"TEMPORAL_API_KEY": gateways.API_KEY, "SSL_CERT_FILE": f"{w.side}/ca.pem"}
            return proxy

        yield start


def refusal(farm, **variables):
    """What a run says with these variables changed. None removes one."""
    w, before = farm.w, farm.w.env
    w.env = {name: value for name, value in (before | variables).items() if value is not None}
    said, w.env = farm.run().exits(2).err, before
    return said


def test_an_api_key_connects_and_no_agent_or_check_gets_it(farm, w, behind_tls):
    behind_tls(mutual=False)
    w.setup(plan(boxes(1), '- Gate: `env >> "$SIDE/env"`'), f'env >> "$SIDE/env"; {HONEST}')
    farm.worker("a")
    assert "Bad key" in refusal(farm, TEMPORAL_API_KEY="another")
    assert "TEMPORAL_TLS_SERVER_CA_CERT_PATH" in refusal(farm, SSL_CERT_FILE=f"{w.side}/client.pem")
    assert "It may want TLS" in refusal(farm, TEMPORAL_API_KEY=None)
    ran = farm.run().exits(0)
    seen = (w.side / "env").read_text()
    assert w.made() == 1 and "CLEW_ROLE=work" in seen and gateways.API_KEY not in seen + ran.text + farm.log("a")


def test_mutual_tls_connects_from_variables_or_from_a_profile(farm, w, behind_tls):
    behind_tls(mutual=True)
    w.setup(plan(boxes(1)))
    farm.worker("a")
    assert "for another name" in refusal(farm, TEMPORAL_TLS_SERVER_NAME="other.invalid")
    assert "does not belong" in refusal(farm, TEMPORAL_TLS_CLIENT_KEY_PATH=f"{w.side}/ca.key")
    assert "client certificate" in refusal(farm, TEMPORAL_TLS_CLIENT_CERT_PATH=None, TEMPORAL_TLS_CLIENT_KEY_PATH=None)
    names = [name for name in w.env if name.startswith("TEMPORAL_TLS_")]
    profile = "".join(f'{name.removeprefix("TEMPORAL_TLS_").lower()} = "{w.env.pop(name)}"\n' for name in names)
    w.write(w.side / "temporal.toml", f"[profile.default.tls]\n{profile}")
    w.env["TEMPORAL_CONFIG_FILE"] = f"{w.side}/temporal.toml"
    farm.run().exits(0)
    assert w.made() == 1


def test_a_worker_that_cannot_reach_the_server_ends_its_agent_and_keeps_the_work(farm, w, behind_tls):
    proxy = behind_tls(mutual=False)
    w.setup(plan(boxes(1)), f"if [ $WORKER = cut-off ]; then echo half > half; {HANG}; fi; {HONEST}")
    farm.worker("cut-off")
    farm.address = farm.server.address
    w.env["TEMPORAL_TLS"] = "false"
    run = farm.start(prelude=farm.timing("workflow", SILENCE=4))
    assert until(w.pids), farm.log()
    proxy.revoke()
    farm.worker("other")
    farm.says("cut-off", "The work is kept in")
    assert not any(map(alive, w.pids()))
    farm.ends(run, 0)
    assert farm.iterations() == ["1.1"] and not farm.remote_refs()


def test_over_http_history_is_fetched_once_and_no_password_is_shown_or_kept(farm, w):
    size = 300_000
    w.setup(plan(boxes(2)), files={"large": os.urandom(size)})
    w.sh(f"git push -q {farm.remote} main")
    with gateways.git_http(w, "me:hunter2/@") as http:
        farm.url = f"http://me:hunter2%2F%40@{http.host}/remote.git"
        farm.worker("a")
        said = farm.run().exits(0).text + farm.log("a")
        assert w.made() == 2 and farm.remote_refs() == ["refs/heads/main"]
        assert size < http.sent < 2 * size
    assert "hunter2" not in said and not w.sh("grep -rl hunter2 ..")


def test_a_remote_that_stalls_holds_up_neither_a_worker_nor_a_run_that_is_stopped(farm, w):
    w.setup(plan(boxes(2)), f'{HONEST}; [ $T = out/t1 ] || touch "$SIDE/stall"')
    # The first look at the remote has the same limit, so it is lowered only once that is over.
    impatient = f"import signal; signal.signal(signal.SIGUSR1, lambda *_: exec({farm.timing('remote', _GRACE=0)!r}))"
    with gateways.git_daemon(w) as daemon:
        farm.url = f"{daemon.url}/remote.git"
        worker = farm.worker("a", prelude=impatient)
        run = farm.start(prelude=farm.timing("coordinator", _LAST_WORDS=0))
        assert until((w.side / "stall").exists) and w.made() == 1, farm.log()
        worker.send_signal(signal.SIGUSR1)
        worker.terminate()
        farm.ends(worker, 128 + signal.SIGTERM)
        assert "it did not finish in time" in farm.log("a") and "The work is kept in" in farm.log("a")

        farm.says("run", "gave 1.2 back")
        assert until(lambda: daemon.stalled), farm.log()
        run.terminate()
        farm.ends(run, 128 + signal.SIGTERM)
        assert until(lambda: not daemon.stalled)
    assert farm.log().split()[-1] == "CONTINUE"
