"""What clew offers to scripts. Each function watches one job from outside, and its result is a recorded file."""

import asyncio
import json
import re
import subprocess
import sys
from http.client import HTTPConnection
from importlib.util import find_spec
from pathlib import Path
from urllib.parse import urlsplit

from released import jobs
from released.recordings import outline

from support import world
from support.world import WAIT_FOR_GO, boxes, plan, require, until

# These name a commit, or measure time or a prompt's length.
_VARYING_TRAILERS = ("Clew-Parent", "Clew-Undoes", "Clew-Seconds", "Clew-Prompt-Bytes")

_SAME_CALLS = "- Inspect: no"
"""The first release made no inspection, and its recordings have the cost of every call."""


def command_line(w):
    return _probe(w, "commands")


def python(w):
    jobs.begin(w, plan(boxes(1) + boxes(1, 4)) + "\n## Success Criteria\n- [ ] It is there\n  - Verify: `ls out/t1`\n")
    return _probe(w, "python")


def _probe(w, what):
    line = [sys.executable, Path(__file__).with_name("probe.py"), what]
    done = subprocess.run(line, cwd=w.repo, env=w.env, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)


def plan_run(w):
    seen = {"run to its limit": _stream(jobs.half_finish(w)), "run until blocked": _stream(w.run("--json"))}
    seen |= _printed(w, "status", "status --all", "report")
    for words in (("tell", "--action", "2.1", "ANSWER-MARK"), ("approve", "4.1"), ("undo", "2")):
        seen[words[0]] = w.clew(*words).code
    seen["run until a person checks"] = _stream(w.run("--json"))
    w.env["EDITOR"] = f"sed -i -e s/Paint/Polish/ -e '1a {_SAME_CALLS}'"
    seen["edit"], seen["pass the check"] = w.clew("edit").code, w.clew("approve", "4.1").code
    seen["run to the end"] = _stream(w.run("--json"))
    seen |= _printed(w, "audit --agent claude", "rules", "rules list", "insights", "insights list")
    seen |= _printed(w, "memory check", "memory search --no-semantic -n 1 CONSTRAINT-MARK")
    return seen | {"trailers": trailers(w)}


def loop_run(w):
    runs = [*jobs.begin_loop(w), w.clew(*jobs.LOOP, "--json")]
    state = outline(json.loads(w.read("docs/loops/tally/state.json")))
    return {"runs": [_stream(ran) for ran in runs], "state.json": state, "trailers": trailers(w)}


def live_events(w):
    """The events that come only while an agent is at work, or out of service."""
    w.setup(plan(boxes(1) + "- [ ] Tidy up\n"))
    w.as_claude(f'head -2 "$STREAMS/success.jsonl"; {WAIT_FOR_GO}; cat "$STREAMS/server-529.jsonl"; exit 1')
    runner = w.start("--json")
    assert until(lambda: '"activity"' in w.output()), w.output()
    (w.side / "go").touch()
    assert until(lambda: '"waiting"' in w.output()), w.output()
    runner.terminate()
    code = runner.wait(120)
    events = [json.loads(line) for line in w.output().splitlines() if line.startswith("{")]
    return {"exit code": code} | {event["event"]: outline(event) for event in reversed(events)}


def by_hand(w):
    jobs.begin(w, plan(boxes(1)))
    codes = {"done with nothing out": w.clew("done").code, "next": w.clew("next").code}
    codes["done with no work"] = w.clew("done").code
    w.clew("next").exits(0)
    w.write("out/t1", "ok\n")
    codes["done"], codes["next at the end"] = w.clew("done", "--report", "Result: done").code, w.clew("next").code
    return {"exit codes": codes, "trailers": trailers(w)}


def comparison(w):
    jobs.begin(w, plan(boxes(1), _SAME_CALLS))
    return _printed(w, "compare --agent claude --runs 1 --yes --judge true")


def refusals(w):
    jobs.begin(w, plan(boxes(1)), {"empty.md": "No box.\n", "red.md": plan(boxes(1), "- Gate: `false`")})
    lines = ["--help", "--version", "absent", "run --absent", "lint", "lint empty.md", "status absent.md --json"]
    lines += ["check exists PRD.md", "check exists absent.md", "run red.md --agent claude", "run --agent codex"]
    return {line: w.clew(*line.split()).code for line in lines}


def mcp(w):
    require(find_spec("mcp"), "the `mcp` extra is not installed")
    from mcp import Client, StdioServerParameters

    jobs.begin(w, plan(boxes(1)))
    calls = {"add": {"kind": "fact", "text": "Mail is queued"}, "search": {"query": "mail", "limit": 1}, "status": {}}

    async def session():
        async with Client(StdioServerParameters(command=world.CLEW, args=["mcp"], cwd=w.repo, env=w.env)) as client:
            tools = {tool.name: _parameters(tool.input_schema) for tool in (await client.list_tools()).tools}
            results = {name: await client.call_tool(name, arguments) for name, arguments in calls.items()}
        return {"tools": tools} | {name: outline(results[name].structured_content) for name in ("search", "status")}

    return asyncio.run(session())


def _parameters(schema):
    found = {
        name: {
            key: sorted(value) if key == "enum" else value
            for key, value in each.items()
            if key not in ("title", "description")
        }
        for name, each in schema["properties"].items()
    }
    return found | {"(required)": sorted(schema.get("required", ()))}


def board(w):
    require(find_spec("starlette") and find_spec("uvicorn"), "the `board` extra is not installed")
    jobs.begin(w, plan(boxes(1)), {"MEMORY.md": "# Memory\n"})
    w.run().exits(0)
    routes = ["", "memory", "memory-file?file=MEMORY.md", "rules", "insights", "iteration?path=PRD.md&number=1"]
    routes += [f"{page}?path=PRD.md" for page in ("plan", "timeline", "report")]
    routes += ["style.css", "board.css", "board.js", "icon.svg", "absent"]
    # These take only a POST, so they answer 405 where an address that is gone answers 404.
    routes += ["answer", "approve", "note", "stop", "decide-rule", "decide-insight"]
    with subprocess.Popen([world.CLEW, "board"], cwd=w.repo, env=w.env, stdout=subprocess.PIPE) as server:
        try:
            address = urlsplit(server.stdout.readline().split()[-1].decode())
            return {f"/{route}": _get(address, route) for route in routes}
        finally:
            server.terminate()


def _get(address, route):
    connection = HTTPConnection(address.netloc, timeout=240)
    try:
        connection.request("GET", address.path + route)
        return connection.getresponse().status
    finally:
        connection.close()


def _stream(ran):
    """How many `activity` events come, and where, is a race. `live_events` has that kind."""
    events = [outline(json.loads(line)) for line in ran.out.splitlines()]
    return {"exit code": ran.code, "events": [event for event in events if event["event"] != "activity"]}


def _printed(w, *lines):
    runs = {line: w.clew(*line.split(), "--json") for line in lines}
    return {line: {"exit code": ran.code, "json": outline(json.loads(ran.out))} for line, ran in runs.items()}


def trailers(w):
    """Those of each commit of clew's, oldest first, as git itself reads them."""
    found = []
    for block in w.sh("git log --reverse --format='%(trailers:only,unfold)%x00'").split("\0"):
        if pairs := re.findall(r"^(Clew-[\w-]+): (.*)", block, re.M):
            found.append({name: _form(value) if name in _VARYING_TRAILERS else value for name, value in pairs})
    return found


def _form(value):
    if re.fullmatch(r"[\da-f]{12,}", value):
        return f"<{len(value)} hex digits>"
    return re.sub(r"\d+(\.\d+)?", "<number>", value)


OFFERS = (command_line, python, plan_run, loop_run, live_events, by_hand, comparison, refusals, mcp, board)
