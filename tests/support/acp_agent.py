"""A scripted agent that speaks the Agent Client Protocol. Its argument is a file of JSON:

    {"session": {...}, "errors": {"METHOD": {...}}, "turns": [[STEP, ...], ...]}

`session` adds to its answer to `session/new`. Each prompt takes the next turn, whose steps are:

    {"say": "text"}  {"update": {...}}  {"shell": "cmd"}  {"ask": TOOL_CALL, "shell": "cmd"}  {"exit": 1}
    {"request": "method"}  {"wait": true}, for the next message  {"result": {...}} or {"error": {...}}, to end the turn

Every message that it receives is added to `$SIDE/acp`.
"""

import json
import os
import subprocess
import sys
from pathlib import Path

OPTIONS = [{"optionId": kind, "name": kind, "kind": kind} for kind in ("allow_always", "allow_once", "reject_once")]


def send(**message):
    print(json.dumps({"jsonrpc": "2.0", **message}), flush=True)


def receive():
    line = sys.stdin.readline() or sys.exit()
    with Path(os.environ["SIDE"], "acp").open("a") as log:
        log.write(line)
    return json.loads(line)


def take_turn(steps):
    for step in steps:
        if "say" in step:
            step = {
                "update": {"sessionUpdate": "agent_message_chunk", "content": {"type": "text", "text": step["say"]}}
            }
        if "update" in step:
            send(method="session/update", params={"sessionId": "s", "update": step["update"]})
        if "ask" in step or "request" in step:
            asked = {"sessionId": "s", "toolCall": step.get("ask"), "options": OPTIONS}
            send(id="ask", method=step.get("request", "session/request_permission"), params=asked)
            if receive().get("result", {}).get("outcome", {}).get("optionId") != "allow_once":
                continue
        if "shell" in step:
            subprocess.run(["bash", "-c", step["shell"]], stdin=subprocess.DEVNULL)
        if "wait" in step:
            receive()
        if "exit" in step:
            sys.exit(step["exit"])
        if step.keys() & {"result", "error"}:
            return step
    return {"result": {"stopReason": "end_turn"}}


def serve(script):
    results = {"initialize": {"protocolVersion": 1}, "session/new": {"sessionId": "s", **script.get("session", {})}}
    turns = iter(script.get("turns", []))
    while request := receive():
        if "method" not in request:
            continue
        if error := script.get("errors", {}).get(request["method"]):
            send(id=request["id"], error=error)
        elif request["method"] == "session/prompt":
            send(id=request["id"], **take_turn(next(turns, [])))
        elif "id" in request:
            send(id=request["id"], result=results.get(request["method"], {}))


if __name__ == "__main__":
    serve(json.loads(Path(sys.argv[1]).read_text()))
