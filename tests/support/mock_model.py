#!/usr/bin/env python3
"""A scripted model server on 127.0.0.1, for driving real coding-agent CLIs in tests.

    python3 mock_model.py script.json [--port 0] [--log requests.jsonl]

Prints its base URL, then serves Anthropic Messages, OpenAI Responses, OpenAI Chat
Completions and Gemini generateContent, streamed or not. The script is

    {"conversations": [[{"shell": "echo hi > a.txt"}, {"say": "done"}], [...]]}

and each model request takes the next turn of the current conversation:

    {"shell": "cmd"}                    call whichever shell tool the CLI offers
    {"tool": "Write", "input": {...}}   call a tool by name ("namespace" is optional)
    {"say": "text"}                     answer with text, which ends the agent's run
    {"error": 429}                      any HTTP status, or "context" for prompt-too-long;
                                        "message" or a whole "body" replaces the default

Any turn also takes "times" (a count or "forever"), "delay" (seconds), "headers" and
"usage" ({"input": n, "output": n}; the default is bytes / 4).

A new session id starts the next conversation. For a client that sends no id, a request
without assistant messages does, unless it may be the retry of an error. The last
conversation repeats. Requests that offer no tools (titles, summaries) get "aside" and
take no turn, unless the script sets "toolless": true. The log has one line per request,
without headers; "history" counts its assistant messages, so 0 proves a fresh context.
"""

from __future__ import annotations

import argparse
import contextlib
import json
import threading
import time
import uuid
from collections.abc import Callable
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any

Json = dict[str, Any]
Rendered = tuple[Json, list[Json]]  # the whole response, and the same as stream events

SESSION_HEADERS = ("x-claude-code-session-id", "session-id", "session_id", "x-session-affinity")
SHELL_TOOLS = {  # tool name -> the argument that holds the command
    "Bash": "command",
    "bash": "command",
    "exec_command": "cmd",
    "run_shell_command": "command",
}
CODE_TOOL = "exec"  # Codex's code mode: one tool that takes JavaScript
CALL_ITEMS = ("function_call", "custom_tool_call")
ERRORS = {  # status -> message, Anthropic type, OpenAI code, Google status
    400: ("Bad request", "invalid_request_error", "invalid_request", "INVALID_ARGUMENT"),
    401: ("Invalid API key", "authentication_error", "invalid_api_key", "UNAUTHENTICATED"),
    429: ("Rate limit exceeded", "rate_limit_error", "rate_limit_exceeded", "RESOURCE_EXHAUSTED"),
    500: ("Internal server error", "api_error", "server_error", "INTERNAL"),
    529: ("Overloaded", "overloaded_error", "server_error", "UNAVAILABLE"),
}
TOO_LONG = {
    "anthropic": "prompt is too long: 1200000 tokens > 1000000 maximum",
    "responses": "Your input exceeds the context window of this model.",
    "chat": "This model's maximum context length is 128000 tokens.",
    "gemini": "The input token count (1200000) exceeds the maximum number of tokens allowed (1048576).",
}


@dataclass
class Reply:
    """One model answer: a tool call if `tool` is set, otherwise text."""

    model: str
    text: str
    tool: str | None
    namespace: str | None
    arguments: Json
    tokens_in: int
    tokens_out: int


def new_id(prefix: str) -> str:
    return f"{prefix}_{uuid.uuid4().hex[:16]}"


def anthropic(r: Reply) -> Rendered:
    block: Json
    if r.tool:
        block = {"type": "tool_use", "id": new_id("toolu"), "name": r.tool, "input": r.arguments}
        empty = {**block, "input": {}}
        delta = {"type": "input_json_delta", "partial_json": json.dumps(r.arguments)}
    else:
        block = {"type": "text", "text": r.text}
        empty = {**block, "text": ""}
        delta = {"type": "text_delta", "text": r.text}
    stop = {"stop_reason": "tool_use" if r.tool else "end_turn", "stop_sequence": None}
    usage = {"input_tokens": r.tokens_in, "output_tokens": r.tokens_out}
    head = {"id": new_id("msg"), "type": "message", "role": "assistant", "model": r.model}
    start: Json = {**head, "content": [], "stop_reason": None}
    start["usage"] = {**usage, "output_tokens": 1}
    return {**head, "content": [block], **stop, "usage": usage}, [
        {"type": "message_start", "message": start},
        {"type": "content_block_start", "index": 0, "content_block": empty},
        {"type": "content_block_delta", "index": 0, "delta": delta},
        {"type": "content_block_stop", "index": 0},
        {"type": "message_delta", "delta": stop, "usage": usage},
        {"type": "message_stop"},
    ]


def responses(r: Reply) -> Rendered:
    item: Json
    delta: Json
    if r.tool == CODE_TOOL:
        item = {"type": "custom_tool_call", "id": new_id("ctc"), "call_id": new_id("call")}
        item |= {"name": r.tool, "input": r.arguments["code"], "status": "completed"}
        empty = {**item, "input": "", "status": "in_progress"}
        delta = {"type": "response.custom_tool_call_input.delta", "delta": item["input"]}
    elif r.tool:
        arguments = json.dumps(r.arguments)
        item = {"type": "function_call", "id": new_id("fc"), "call_id": new_id("call")}
        item |= {"name": r.tool, "arguments": arguments, "status": "completed"}
        if r.namespace:
            item["namespace"] = r.namespace
        empty = {**item, "arguments": "", "status": "in_progress"}
        delta = {"type": "response.function_call_arguments.delta", "delta": arguments}
    else:
        item = {"type": "message", "id": new_id("msg"), "role": "assistant", "status": "completed"}
        item["content"] = [{"type": "output_text", "text": r.text, "annotations": []}]
        empty = {**item, "content": [], "status": "in_progress"}
        delta = {"type": "response.output_text.delta", "content_index": 0, "delta": r.text}
    head = {"id": new_id("resp"), "object": "response", "model": r.model}
    usage = {
        "input_tokens": r.tokens_in,
        "output_tokens": r.tokens_out,
        "total_tokens": r.tokens_in + r.tokens_out,
    }
    start = {**head, "created_at": int(time.time()), "status": "in_progress", "output": []}
    whole = {**start, "status": "completed", "output": [item], "usage": usage}
    return whole, [
        {"type": "response.created", "response": start},
        {"type": "response.output_item.added", "output_index": 0, "item": empty},
        {**delta, "output_index": 0, "item_id": item["id"]},
        {"type": "response.output_item.done", "output_index": 0, "item": item},
        {"type": "response.completed", "response": whole},
    ]


def chat(r: Reply) -> Rendered:
    message: Json = {"role": "assistant", "content": None if r.tool else r.text}
    if r.tool:
        function = {"name": r.tool, "arguments": json.dumps(r.arguments)}
        call = {"index": 0, "id": new_id("call"), "type": "function", "function": function}
        message["tool_calls"] = [call]
    end = {"index": 0, "finish_reason": "tool_calls" if r.tool else "stop"}
    usage = {
        "prompt_tokens": r.tokens_in,
        "completion_tokens": r.tokens_out,
        "total_tokens": r.tokens_in + r.tokens_out,
    }
    head = {"id": new_id("chatcmpl"), "created": int(time.time()), "model": r.model}
    chunk = {**head, "object": "chat.completion.chunk"}
    whole = {**head, "object": "chat.completion", "choices": [{**end, "message": message}]}
    return {**whole, "usage": usage}, [
        {**chunk, "choices": [{"index": 0, "delta": message, "finish_reason": None}]},
        {**chunk, "choices": [{**end, "delta": {}}], "usage": usage},
    ]


def gemini(r: Reply) -> Rendered:
    part = {"functionCall": {"name": r.tool, "args": r.arguments}} if r.tool else {"text": r.text}
    content = {"role": "model", "parts": [part]}
    whole = {
        "candidates": [{"index": 0, "content": content, "finishReason": "STOP"}],
        "modelVersion": r.model,
        "usageMetadata": {
            "promptTokenCount": r.tokens_in,
            "candidatesTokenCount": r.tokens_out,
            "totalTokenCount": r.tokens_in + r.tokens_out,
        },
    }
    return whole, [whole]


RENDERERS: dict[str, Callable[[Reply], Rendered]] = {
    "anthropic": anthropic,
    "responses": responses,
    "chat": chat,
    "gemini": gemini,
}
ROUTES = {
    "/messages": "anthropic",
    "/responses": "responses",
    "/chat/completions": "chat",
    ":streamGenerateContent": "gemini",
    ":generateContent": "gemini",
}


def error_response(api: str, turn: Json) -> tuple[int, Json]:
    too_long = turn["error"] == "context"
    status = 400 if too_long else int(turn["error"])
    message, kind, code, google = ERRORS.get(status, ERRORS[500 if status >= 500 else 400])
    if too_long:
        message, code = TOO_LONG[api], "context_length_exceeded"
    message = turn.get("message", message)
    if "body" in turn:
        return status, turn["body"]
    if api == "anthropic":
        return status, {"type": "error", "error": {"type": kind, "message": message}}
    if api == "gemini":
        return status, {"error": {"code": status, "message": message, "status": google}}
    return status, {"error": {"message": message, "type": kind, "param": None, "code": code}}


def tool_names(tools: list[Json]) -> list[str]:
    """Flatten any of the four APIs' tool lists to names."""
    names: list[str] = []
    for tool in tools:
        nested = tool.get("functionDeclarations") or tool.get("tools")
        if nested:
            names += tool_names(nested)
        else:
            names.append(tool.get("function", tool).get("name") or tool.get("type", ""))
    return names


def make_reply(turn: Json, model: str, tools: list[str], request_bytes: int) -> Reply:
    text, tool, arguments = turn.get("say", ""), turn.get("tool"), turn.get("input", {})
    if "shell" in turn:
        tool = next((name for name in SHELL_TOOLS if name in tools), None)
        if tool:
            arguments = {SHELL_TOOLS[tool]: turn["shell"], **arguments}
        elif CODE_TOOL in tools:
            call = json.dumps({"cmd": turn["shell"], **arguments})
            tool, arguments = CODE_TOOL, {"code": f"text(await tools.exec_command({call}))"}
        else:
            text = "mock: no shell tool was offered"
    usage = turn.get("usage", {})
    tokens_in = usage.get("input", request_bytes // 4)
    tokens_out = usage.get("output", len(text + json.dumps(arguments)) // 4 + 1)
    return Reply(model, text, tool, turn.get("namespace"), arguments, tokens_in, tokens_out)


class Script:
    """Hands out scripted turns and tracks how far each conversation has got."""

    def __init__(self, spec: Json) -> None:
        self.conversations: list[list[Json]] = spec["conversations"]
        self.toolless: bool = spec.get("toolless", False)
        self.aside: Json = {"say": spec.get("aside", "aside")}
        self.pending: list[list[Json]] = []  # turns left, per conversation begun
        self.numbers: dict[str | None, int] = {}  # session id -> its conversation
        self.retry_expected = False

    def next_turn(self, session: str | None, history: int) -> tuple[int, Json]:
        """Return the request's conversation number and the turn that answers it."""
        restarted = session is None and history == 0 and not self.retry_expected
        if restarted or session not in self.numbers:
            self.numbers[session] = len(self.pending)
            turns = self.conversations[min(len(self.pending), len(self.conversations) - 1)]
            self.pending.append([dict(turn) for turn in turns])
        number = self.numbers[session]
        pending = self.pending[number]
        turn: Json = dict(pending[0]) if pending else {"say": "mock: script exhausted"}
        if pending and turn.get("times") != "forever":
            pending[0]["times"] = turn.get("times", 1) - 1
            if pending[0]["times"] <= 0:
                pending.pop(0)
        self.retry_expected = "error" in turn and bool(pending)
        return number, turn


class MockModel(ThreadingHTTPServer):
    """The server. In a test, run `serve_forever` in a thread and point the CLI at `url`."""

    def __init__(self, spec: Json, log: Path | None = None, port: int = 0) -> None:
        super().__init__(("127.0.0.1", port), Handler)
        self.script = Script(spec)
        self.log = log
        self.lock = threading.Lock()
        self.url = f"http://127.0.0.1:{self.server_port}"

    def record(self, **entry: Any) -> None:
        if self.log:
            with self.lock, self.log.open("a", encoding="utf-8") as file:
                file.write(json.dumps({"time": time.time(), **entry}) + "\n")


class Handler(BaseHTTPRequestHandler):
    server: MockModel

    def log_message(self, format: str, *args: Any) -> None:
        """Stay quiet: the request log is the record."""

    def send(self, status: int, kind: str, text: str, headers: Json | None = None) -> None:
        data = text.encode()
        try:
            self.send_response(status)
            self.send_header("Content-Type", kind)
            self.send_header("Content-Length", str(len(data)))
            self.send_header("Connection", "close")
            for name, value in (headers or {}).items():
                self.send_header(name, str(value))
            self.end_headers()
            self.wfile.write(data)
        except ConnectionError:
            pass  # the client was killed or gave up

    def send_json(self, status: int, body: Json, headers: Json | None = None) -> None:
        self.send(status, "application/json", json.dumps(body), headers)

    def do_GET(self) -> None:
        self.server.record(path=self.path, api=None, conversation=None)
        self.send_json(404, {"error": {"message": "mock: unknown route"}})

    def do_POST(self) -> None:
        raw = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        path = self.path.partition("?")[0]
        if path.endswith(("/count_tokens", ":countTokens")):
            count = len(raw) // 4
            return self.send_json(200, {"input_tokens": count, "totalTokens": count})
        api = next((api for suffix, api in ROUTES.items() if path.endswith(suffix)), None)
        if api is None:
            return self.do_GET()
        try:
            body = json.loads(raw)
        except ValueError:
            return self.send_json(400, {"error": {"message": "mock: body is not plain JSON"}})

        items = body.get("messages") or body.get("contents") or body.get("input") or []
        items = [item for item in items if isinstance(item, dict)]
        tools = [name for part in (body, *items) for name in tool_names(part.get("tools") or [])]
        history = sum(item.get("role") in ("assistant", "model") or item.get("type") in CALL_ITEMS for item in items)
        session = next(filter(None, map(self.headers.get, SESSION_HEADERS)), None)
        if self.headers.get("x-openai-subagent"):  # It sends its parent's id, and would race it for the next turn.
            session = f"{session}/subagent"
        script = self.server.script
        number, turn = None, script.aside
        if tools or script.toolless:
            with self.server.lock:
                number, turn = script.next_turn(session, history)
        self.server.record(
            path=self.path,
            api=api,
            conversation=number,
            session=session,
            history=history,
            tools=tools,
            bytes=len(raw),
            turn=turn,
            body=body,
        )

        time.sleep(turn.get("delay", 0))
        headers = turn.get("headers")
        if "error" in turn:
            return self.send_json(*error_response(api, turn), headers)
        model = body.get("model") or path.rpartition("/")[2].partition(":")[0]
        whole, events = RENDERERS[api](make_reply(turn, model, tools, len(raw)))
        if not (body.get("stream") or path.endswith(":streamGenerateContent")):
            return self.send_json(200, whole, headers)
        stream = "".join(
            (f"event: {event['type']}\n" if "type" in event else "") + f"data: {json.dumps(event)}\n\n"
            for event in events
        )
        if api == "chat":
            stream += "data: [DONE]\n\n"
        return self.send(200, "text/event-stream", stream, headers)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("script", type=Path, help="JSON file of conversations")
    parser.add_argument("--port", type=int, default=0, help="default: any free port")
    parser.add_argument("--log", type=Path, help="append each request to this JSONL file")
    args = parser.parse_args()
    spec = json.loads(args.script.read_text(encoding="utf-8"))
    with MockModel(spec, args.log, args.port) as server:
        print(server.url, flush=True)
        with contextlib.suppress(KeyboardInterrupt):
            server.serve_forever()


if __name__ == "__main__":
    main()
