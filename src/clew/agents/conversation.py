"""Several calls that share one context. Only the long session of `clew compare` wants that."""

from dataclasses import replace

from clew.agents.agent import Agent
from clew.agents.model import AgentSession, Reply, Request
from clew.base.usage import Usage


class Conversation:
    """Resumes the agent's session for each turn. An agent that cannot resume gets the earlier turns as text."""

    def __init__(self) -> None:
        self._session_id: str | None = None
        self._session_total = Usage()
        self._earlier_turns = ""

    def continued(self, agent: Agent, request: Request) -> Request:
        """The request as the next turn."""
        if agent.resumes:
            return replace(request, session=AgentSession(self._session_id))
        return replace(request, prompt=self._earlier_turns + request.prompt)

    def received(self, agent: Agent, reply: Reply) -> Reply:
        """Remember the reply's session, and return the reply with the usage of this call alone.

        A resumed agent ends by reporting its whole session's totals. A call that is cut off reports only its own.
        """
        self._session_id = reply.session_id or self._session_id
        now, before = reply.usage, self._session_total
        if not agent.resumes or now.cost_usd is None:
            return reply
        self._session_total = now
        added_cost = now.cost_usd - (before.cost_usd or 0)
        if added_cost < 0 or now.input_tokens < before.input_tokens + (reply.peak_context or 0):
            return reply  # Too small to include the earlier turns.
        own = Usage(
            input_tokens=now.input_tokens - before.input_tokens,
            output_tokens=max(0, now.output_tokens - before.output_tokens),
            cached_tokens=max(0, now.cached_tokens - before.cached_tokens),
            cost_usd=round(added_cost, 6),
        )
        return replace(reply, usage=own)

    def add_turn(self, agent: Agent, prompt: str, reply: Reply) -> None:
        if not agent.resumes:
            self._earlier_turns += f"{prompt}\n\n<your-turn>\n{reply.transcript.strip()}\n</your-turn>\n\n"
