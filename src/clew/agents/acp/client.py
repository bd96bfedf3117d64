"""The program that makes one call to an agent: a new process, a new session, and the prompt.

It reads its terms as JSON on standard input, and prints an event on each line for `events.py`. SIGINT cancels the turn.
"""

import asyncio
import contextlib
import json
import logging
import os
import signal
import sys
from importlib.metadata import version
from pathlib import Path
from typing import Any

from acp import PROTOCOL_VERSION, RequestError
from acp.connection import Connection

from clew.agents.acp import choices, permissions
from clew.agents.acp.terms import NO_SESSION, SessionTerms
from clew.agents.report import parse_report
from clew.agents.stream import int_at, items_at, text_at, value_at
from clew.base.text import some

_START_SECONDS = 180
"""For a session to open. `npx` may have to download the agent first."""
_EXIT_SECONDS = 2
_MAX_OUTPUT = 100_000
_MAX_NUDGES = 5
_NUDGE = (
    "That was denied because this action's access does not allow it. Nobody is here to approve it, so do not try it"
    " again. Go on without it, and end as you were first asked to."
)


class _UnusableError(Exception):
    """The agent cannot work as it is set up."""


def _emit(kind: str, **fields: object) -> None:
    print(json.dumps({"type": kind, **fields}), flush=True)


class _Client:
    """It passes on plain JSON, since the SDK's models would drop what real agents add, such as their usage."""

    def __init__(self, terms: SessionTerms, writer: asyncio.StreamWriter, reader: asyncio.StreamReader) -> None:
        self._terms = terms
        self.connection = Connection(self._handle, writer, reader)
        self.session_id = ""
        self._cancelled = False
        self._calls: dict[str, dict[str, Any]] = {}
        """What is known of each tool call that has not ended. An update holds only what has changed."""
        self._said_since_denial: str | None = None

    async def open_session(self) -> None:
        about = {"name": "clew", "version": version("clew")}
        hello = {"protocolVersion": PROTOCOL_VERSION, "clientCapabilities": {}, "clientInfo": about}
        agent = await self.connection.send_request("initialize", hello)
        if (spoken := int_at(agent, "protocolVersion")) > PROTOCOL_VERSION:
            raise _UnusableError(f"it speaks version {spoken} of the protocol, and clew speaks {PROTOCOL_VERSION}")
        session = await self.connection.send_request("session/new", {"cwd": str(Path.cwd()), "mcpServers": []})
        self.session_id = text_at(session, "sessionId")
        if not self.session_id:
            raise _UnusableError("it did not open a session")
        _emit("session", id=self.session_id, version=text_at(agent, "agentInfo", "version"))
        await self._configure(session)

    async def work(self) -> None:
        """Some agents end their turn at a denial, to wait for a person. Those are told to go on."""
        prompt, nudges = self._terms.prompt, 0
        while prompt and not self._cancelled:
            self._said_since_denial = None
            asked = {"sessionId": self.session_id, "prompt": [{"type": "text", "text": prompt}]}
            result = await self.connection.send_request("session/prompt", asked)
            await asyncio.sleep(0)  # The updates that came just before the result are handled first.
            _emit("turn", result=result)
            nudges += 1
            prompt = _NUDGE if self._stopped_at_denial() and nudges <= _MAX_NUDGES else ""
        _emit("end")

    async def cancel(self) -> None:
        self._cancelled = True
        with contextlib.suppress(ConnectionError):
            await self.connection.send_notification("session/cancel", {"sessionId": self.session_id})

    def _stopped_at_denial(self) -> bool:
        said = self._said_since_denial
        return said is not None and len(said) < 80 and not parse_report(said).has_answer

    async def _configure(self, session: object) -> None:
        terms = self._terms
        if (modes := choices.offer(session, "mode")) and (mode := modes.find(choices.modes_for(terms.access))):
            await self._set(modes, mode)
        if terms.model and not (models := choices.offer(session, "model")):
            _emit("warning", text=f"It offers no choice of model, so it uses its own and not {terms.model}.")
        elif terms.model and models:
            try:  # An agent may take a model that it does not list.
                changed = await self._set(models, models.find([terms.model]) or terms.model)
            except RequestError as error:
                offers = some(list(models.names), 8)
                raise _UnusableError(f"it refused the model {terms.model} ({error}). It offers {offers}") from None
            session = changed if items_at(changed, "configOptions") else session  # Each model has its own efforts.
        if terms.effort:
            levels = choices.offer(session, "thought_level")
            if levels and (level := levels.find(choices.efforts_for(terms.effort))):
                await self._set(levels, level)
            else:
                _emit("warning", text=f"It offers no effort called {terms.effort}, so it uses its own.")

    async def _set(self, offer: choices.Offer, value: str) -> object:
        if value == offer.current:
            return None
        parameters = {"sessionId": self.session_id, **offer.parameters, offer.key: value}
        return await self.connection.send_request(offer.method, parameters)

    async def _handle(self, method: str, parameters: Any, is_notification: bool) -> object:
        if method == "session/request_permission":
            return {"outcome": self._decide(parameters)}
        if method == "session/update" and isinstance(update := value_at(parameters, "update"), dict):
            self._pass_on(update)
        elif not is_notification:
            raise RequestError.method_not_found(method)
        return None

    def _pass_on(self, update: dict[str, Any]) -> None:
        kind = text_at(update, "sessionUpdate")
        if kind == "agent_message_chunk" and self._said_since_denial is not None:
            self._said_since_denial = (self._said_since_denial + text_at(update, "content", "text"))[-1000:]
        if kind not in ("tool_call", "tool_call_update"):
            _emit("update", update=update)
            return
        if kind == "tool_call":
            self._said_since_denial = None
        self._emit_call("tool", call := self._known_of(update))
        if text_at(call, "status") in ("completed", "failed"):
            del self._calls[text_at(call, "toolCallId")]

    def _decide(self, asked: object) -> dict[str, str]:
        call = self._known_of(value_at(asked, "toolCall"))
        if self._cancelled:
            return {"outcome": "cancelled"}
        allowed = permissions.allows(self._terms.access, call, Path.cwd())
        self._emit_call("allowed" if allowed else "denied", call)
        self._said_since_denial = None if allowed else ""
        return permissions.answer(value_at(asked, "options"), allowed)

    def _known_of(self, update: object) -> dict[str, Any]:
        call = self._calls.setdefault(text_at(update, "toolCallId"), {})
        for key, value in update.items() if isinstance(update, dict) else ():
            call[key] = value or call.get(key) or value
        return call

    @staticmethod
    def _emit_call(kind: str, call: object) -> None:
        output = "\n".join(text_at(part, "content", "text") for part in items_at(call, "content"))
        fields = {key: text_at(call, key)[:4000] for key in ("toolCallId", "title", "status")}
        command = permissions.command_of(call)[:4000]
        has_input = bool(value_at(call, "rawInput", "command")) or value_at(call, "rawInput") is None
        _emit(kind, **fields, command=command, is_described=has_input, output=output[-_MAX_OUTPUT:])


async def _converse(client: _Client) -> None:
    await asyncio.wait_for(client.open_session(), _START_SECONDS)
    await client.work()


async def _while_it_lives(agent: asyncio.subprocess.Process, work: asyncio.Task[None]) -> None:
    """A process that the agent has left behind may hold its output open, so the end of that cannot be waited for."""
    while agent.returncode is None and not work.done():
        await asyncio.wait([work], timeout=0.2)
    await asyncio.wait([work], timeout=_EXIT_SECONDS)
    if not work.done():
        raise ConnectionError
    work.result()


async def _main(terms: SessionTerms) -> int:
    pipe = asyncio.subprocess.PIPE
    agent = await asyncio.create_subprocess_exec(*terms.argv, stdin=pipe, stdout=pipe)
    assert agent.stdin and agent.stdout
    client, cancelling = _Client(terms, agent.stdin, agent.stdout), []
    loop = asyncio.get_running_loop()
    loop.add_signal_handler(signal.SIGINT, lambda: cancelling.append(loop.create_task(client.cancel())))
    has_gone = False
    try:
        await _while_it_lives(agent, loop.create_task(_converse(client)))
    except RequestError as error:
        _emit("error", code=error.code, message=str(error), data=error.data)
    except TimeoutError:
        _emit("unusable", text=NO_SESSION)
    except _UnusableError as error:
        _emit("unusable", text=str(error))
    except ConnectionError:
        has_gone = True
    agent.stdin.close()
    with contextlib.suppress(TimeoutError):  # The guardian ends an agent that stays.
        await asyncio.wait_for(agent.wait(), _EXIT_SECONDS)
    if has_gone and not agent.returncode and not client.session_id:
        _emit("unusable", text=NO_SESSION)
    code = agent.returncode or 0
    return (128 - code if code < 0 else code) if has_gone else 0


if __name__ == "__main__":
    logging.disable()  # The SDK logs a traceback for each fault that it also raises.
    exit_code = asyncio.new_event_loop().run_until_complete(_main(SessionTerms(**json.load(sys.stdin))))
    sys.stdout.flush()
    os._exit(exit_code)  # Closing the loop would wait for an agent that stays.
