"""Reading what the client program prints during a call."""

import json
import re

from clew.agents import outages
from clew.agents.acp.terms import NO_SESSION
from clew.agents.model import MAX_TEXT, Outage, OutageKind
from clew.agents.report import parse_report
from clew.agents.stream import EventStream, JsonEvent, float_at, int_at, text_at, value_at
from clew.base.usage import Usage

_OUTAGE_BY_CODE: dict[int, OutageKind] = {
    -32003: "limit",
    -32004: "overload",
    -32022: "setup",
    -32601: "setup",
}
_LOGIN_OR_ANY_FAULT = -32000
"""The protocol's code for a missing login is also the one that JSON-RPC suggests for any fault of a server."""
_ABOUT_LOGIN = re.compile(r"auth|\b(?:log|sign)(?:ged|ned)?[ -]?in|credential|\bkey\b|token", re.I)
_STATUS = re.compile(r"(?:^|: )([45]\d\d) ")


class AcpStream(EventStream):
    def __init__(self) -> None:
        super().__init__()
        self._partial_message = self._message_id = self._last_chunk = self._stop_reason = ""
        self._shown: set[str] = set()
        """The ids of the unfinished tool calls that have been shown as activity."""
        self._by_request = self._by_turn = Usage()
        self.outage_if_cut_off = Outage("setup", NO_SESSION)

    def on_event(self, kind: str, event: JsonEvent) -> None:
        match kind:
            case "session":
                self.session_id, self.cost_pending = text_at(event, "id"), True
                self.outage_if_cut_off = None
            case "warning":
                self.warnings.append(text_at(event, "text"))
            case "update":
                self._on_update(value_at(event, "update"))
            case "tool" | "allowed" | "denied":
                self._on_tool(kind, event)
            case "turn":
                self._on_turn(value_at(event, "result"))
            case "end":
                self._on_end()
            case "error":
                self._on_error(event)
            case "unusable":
                self.on_failure(text_at(event, "text"))
                self.outage, self.closed = Outage("setup", self.detail), True

    def finish(self, code: int | None) -> None:
        super().finish(code)
        if self.ending == "crashed" and not (self.closed or self.has_answered or self.outage):
            self.outage = outages.classify_at_start(self.detail)
        self.message = self._partial_message if self._partial_message.strip() else self.message

    def _on_update(self, update: object) -> None:
        kind = text_at(update, "sessionUpdate")
        # Qwen Code gives each request's tokens beside an empty piece of text.
        if spent := value_at(update, "usage") if kind == "token_usage" else value_at(update, "_meta", "usage"):
            self._by_request = self._by_request.plus(_tokens(spent))
            self.on_request_size(_tokens(spent).input_tokens)
            self.on_token_total(self._by_request)
        if kind == "usage_update":
            self.on_request_size(int_at(update, "used"))
            self.on_token_total(_tokens(value_at(update, "cumulativeUsage")))
            # An agent reports $0 for a model that it has no price for, which is not the same as free.
            if text_at(update, "cost", "currency").upper() == "USD" and (cost := float_at(update, "cost", "amount")):
                self.usage = self.usage._replace(cost_usd=cost)
        elif kind == "agent_thought_chunk":
            self.on_sign_of_life("[thinking]")
        elif kind == "agent_message_chunk" and (text := text_at(update, "content", "text")):
            self.on_sign_of_life("[writing]")
            if text_at(update, "messageId") != self._message_id:
                self._finish_message()
            self._message_id, self._last_chunk = text_at(update, "messageId"), text
            self._partial_message = (self._partial_message + text)[-2 * MAX_TEXT :]

    def _on_tool(self, kind: str, event: JsonEvent) -> None:
        name, title, status = (text_at(event, key) for key in ("toolCallId", "title", "status"))
        arguments = {"command": text_at(event, "command")}
        has_ended = kind == "denied" or status in ("completed", "failed")
        if name not in self._shown:
            self._finish_message()
            # A call may be announced before the model has written its input.
            if has_ended or kind == "allowed" or value_at(event, "is_described"):
                self._shown.add(name)
                self.on_tool_call(title, arguments)
        if kind == "denied":
            self.on_denial(title, arguments)
            self.add_activity(f"[denied] {self.denied[-1]}")
        if has_ended:
            self.running_tools.discard(name)
            self.on_tool_output("" if kind == "denied" else text_at(event, "output"))
        else:
            self.running_tools.add(name)
        if kind == "tool" and has_ended:
            self._shown.discard(name)

    def _on_turn(self, result: object) -> None:
        self._stop_reason = text_at(result, "stopReason")
        # Some agents count the whole session here, and others only this turn. A count that has not grown is a turn's.
        now, before = _tokens(value_at(result, "usage")), self._by_turn
        is_total = now.input_tokens > before.input_tokens and now.output_tokens > before.output_tokens
        self._by_turn = now if is_total else before.plus(now)
        self.on_token_total(self._by_turn)
        self.running_tools.clear()
        # Copilot ends its turn as usual after a failure, and gives the cause as if the model had said it.
        failure = self._last_chunk.strip()
        if failure.startswith("Error: ") and not parse_report(self._partial_message).has_answer:
            self._partial_message = self._last_chunk = ""
            self._fail(failure.removeprefix("Error: "))
        else:
            self._finish_message()

    def _on_end(self) -> None:
        if self.ending in ("crashed", "overflow"):
            self.closed = True
            return
        self.on_success()
        if self._stop_reason == "cancelled":
            self.ending, self.detail = "crashed", "it was interrupted"
        elif self._stop_reason == "max_tokens":
            self.ending, self.detail = "overflow", "it reached its model's limit of tokens"
        elif self._stop_reason not in ("end_turn", ""):
            # A refusal or a limit of turns is no outage. What it has left is judged as usual.
            self.add_activity(f"[it ended its turn with {self._stop_reason}]")

    def _on_error(self, error: JsonEvent) -> None:
        has_answered, code, data = self.has_answered, error.get("code"), error.get("data")
        self._finish_message()
        self.has_answered = has_answered  # Text before an error may be the agent's own notice, and not the model's.
        details = text_at(data) or text_at(data, "details") or text_at(data, "message")
        message = ": ".join(filter(None, (text_at(error, "message"), details)))
        self._fail(message or json.dumps(error), code if isinstance(code, int) and 400 <= code < 600 else None)
        stated = outages.classify(message)
        if isinstance(code, int) and (kind := _OUTAGE_BY_CODE.get(code)):
            self.outage = Outage(kind, message, stated and stated.resets_at)
        elif code == _LOGIN_OR_ANY_FAULT and not stated and self.ending == "crashed" and _ABOUT_LOGIN.search(message):
            self.outage = Outage("login", message)
        self.closed = True

    def _fail(self, message: str, status: int | None = None) -> None:
        stated = _STATUS.search(message)
        self.on_failure(message, status or (int(stated[1]) if stated else None))

    def _finish_message(self) -> None:
        message, self._partial_message, self._last_chunk = self._partial_message, "", ""
        if message:
            self.on_message(message)


def _tokens(usage: object) -> Usage:
    read, written = int_at(usage, "inputTokens"), int_at(usage, "outputTokens")
    cached, unlisted = int_at(usage, "cachedReadTokens"), max(int_at(usage, "totalTokens") - read - written, 0)
    # Some agents count thinking and cached input only in the total.
    thinking = min(int_at(usage, "thoughtTokens"), unlisted)
    return Usage(read + unlisted - thinking, written + thinking, cached)
