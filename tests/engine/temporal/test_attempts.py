"""What travels to a worker and back, and what never does."""

import base64
import json

import pytest

from support.projects import BREAK, REPAIR, UNITTEST
from support.world import FAKE_KEY, HONEST, boxes, plan, until

pytestmark = pytest.mark.outside


def test_each_later_attempt_at_an_action_is_a_new_one_and_starts_from_the_saved_work(farm, w):
    script = f"""
        if first blocked; then printf 'Result: blocked\\nQuestion: Which one?\\n'; exit; fi
        if first failed; then echo half > half; echo "Result: done"; exit; fi
        test -e half && echo $CLEW_ATTEMPT >> "$SIDE/resumed"; {HONEST}"""
    w.setup(plan(boxes(1)), script)
    farm.worker("a")
    assert "Which one?" in farm.run().exits(3).out
    farm.run("--retry").exits(0)
    assert len(w.calls()) == 3 and (w.side / "resumed").read_text() == "2\n"
    w.clew("undo", "3").exits(0)
    farm.run().exits(0)
    assert len(w.calls()) == 4 and w.made() == 1
    assert not farm.remote_refs() and not farm.tickets()


def test_an_overtaken_action_goes_out_again_when_the_coordinator_has_no_agent(farm, w):
    both = 'until [ "$(ls "$SIDE"/calls/*.call | wc -l)" -ge 2 ]; do sleep .05; done'
    w.setup(plan("- Parallel: yes\n" + boxes(2)), f'{both}; echo "$T" >> list; {HONEST}', {"list": ""})
    farm.worker("a", "--jobs", "2")
    assert "will be started again" in farm.run("--jobs", "2").exits(0).out
    assert sorted(w.read("list").split()) == ["out/t1", "out/t2"]
    assert len(w.calls()) == 3 and farm.iterations() == ["1.1", "1.2"]


def test_a_result_whose_commit_loses_a_race_with_a_persons_is_judged_again_and_billed_once(farm, w):
    w.setup(plan(boxes(1)))
    w.agent('work; cat "$STREAMS/success.jsonl"', "claude")
    theirs = "git update-ref HEAD $(GIT_COMMITTER_EMAIL=t@example.com git commit-tree -p HEAD -m Mine HEAD^{tree})"
    w.hook("commit-msg", f'grep -q out/t1 "$1" && mkdir "$SIDE/raced" && {theirs}\nexit 0')
    farm.worker("a", "--agent", "claude")
    farm.run().exits(0)
    assert "Mine" in w.sh("git log --format=%s") and len(w.calls()) == 1 and w.evidence() == ["verified"]
    assert w.status()["usage"]["input_tokens"] == 25265
    assert not farm.remote_refs() and not farm.tickets()


def test_setup_and_copy_are_the_workers_and_commands_reviews_and_approved_actions_are_not(farm, w):
    body = (
        "- [ ] Note where\n  - Run: `cat local.cfg > where`\n"
        "- [ ] Create out/t1\n  - Verify: it is tidy\n"
        "- [ ] Create out/t2\n  - Approval: required\n  - Verify: `test -e out/t2`\n"
    )
    fields = '- Setup: `touch built; echo $WORKER >> "$SIDE/set-up"`\n- Copy: `local.cfg`\n- Gate: `test -e built`'
    script = f'echo "$CLEW_ROLE ${{WORKER:-here}} $(cat local.cfg)" >> "$SIDE/who"; {HONEST}; echo "Verdict: pass"'
    w.setup(plan(body, fields), script, {".gitignore": "built\nlocal.cfg\n", "built": "", "local.cfg": "coordinator's"})
    w.sh(f"git push -q {farm.remote} main && git clone -qb main {farm.remote} {w.side}/checkout")
    (w.side / "checkout/local.cfg").write_text("worker's")
    w.agent_flags = ["--agent-cmd", f"bash {w.side}/bin/agent"]
    farm.worker("a", cwd=w.side / "checkout")
    farm.run().exits(3)
    w.clew("approve", "1.3").exits(0)
    farm.run().exits(0)
    assert w.read("where") == "coordinator's" and (w.side / "set-up").read_text() == "a\n"
    assert (w.side / "who").read_text().splitlines() == [
        "work a worker's",
        "review here ",  # The reviewer's copy has no ignored files.
        "work here coordinator's",
    ]
    assert not w.sh("git ls-files built local.cfg")


def test_no_credential_and_nothing_too_large_goes_through_temporal(farm, w):
    password, constraint = "hunter2hunter2", "CONSTRAINT-MARK " + "word " * 500_000
    script = f"""env > "$SIDE/env"; yes $'\\U1F600\\U1F600\\U1F600' | head -n 200000; cat "$KEY_FILE"; echo
        {HONEST}; echo "Summary: the last words" """
    w.setup(plan(boxes(1)).replace("## Phases", f"## Constraints\n{constraint}\n\n## Phases"), script)
    # Git is told that both of these are the local remote, so no other host is ever asked.
    ours, theirs = (
        f"https://me:{password}@git.invalid/{w.side.parent.name}.git",
        f"git@git.invalid:{w.side.parent.name}",
    )
    (w.side / "home-a").mkdir()
    for home, url in ((w.home, ours), (w.side / "home-a", theirs)):
        w.sh(f"git config --file {home}/.gitconfig url.{farm.remote}.insteadOf {url}")
    farm.worker("a", remote=theirs, TEMPORAL_API_KEY="a-made-up-key", TEMPORAL_TLS="false")
    ran = w.run("--temporal", farm.server.address, "--remote", ours).exits(0)

    assert constraint.strip() in w.calls()[0].prompt
    assert "the last words" in w.read() and "a-made-up-key" not in (w.side / "env").read_text()

    def ours():
        listed = farm.server.ask("workflow", "list") or []
        return [one["execution"]["workflowId"] for one in listed if "test-no-credential" in one["taskQueue"]]

    assert until(ours)
    history = farm.server.ask("workflow", "show", "--workflow-id", ours()[0])
    sent = json.dumps(history) + "".join(_payloads(history))
    assert "the last words" in sent
    for private in (password, FAKE_KEY, "a-made-up-key", "CONSTRAINT-MARK"):
        assert private not in sent + ran.text


def _payloads(value):
    if isinstance(value, dict) and {"metadata", "data"} <= value.keys():
        yield base64.b64decode(value["data"]).decode()
    elif isinstance(value, dict | list):
        for inner in value.values() if isinstance(value, dict) else value:
            yield from _payloads(inner)


def test_a_file_that_should_be_encrypted_never_leaves_a_worker(farm, w):
    w.sh("git config filter.rot.clean 'tr A-Z N-ZA-M'; git config filter.rot.smudge 'tr A-Z N-ZA-M'")
    files = {".gitattributes": "*.env filter=rot\n", "a.env": ""}
    w.setup(plan(boxes(1)), f"echo PLAIN-MARK > a.env; {HONEST}", files)
    farm.worker("a")
    assert "A worker cannot send a.env" in farm.run().exits(3).out and len(w.calls()) == 2
    assert "PLAIN-MARK" not in w.sh('git -C "$SIDE/remote.git" cat-file --batch-all-objects --batch')


def test_a_workers_attempt_is_judged_and_proved_by_the_coordinators_suite(farm, w):
    work = f"if first; then {BREAK}; else {REPAIR}\n{UNITTEST.code}{UNITTEST.test}fi"
    UNITTEST.start(w, plan("- [ ] Add subtraction\n"), work)
    farm.worker("a")
    assert "verified by 1 new test" in farm.run().exits(0).out and UNITTEST.old_test in w.calls()[1].prompt
