"""What the back end tells the client program about a call."""

from collections.abc import Sequence
from typing import NamedTuple

NO_SESSION = "it opened no session. Does the command speak ACP?"


class SessionTerms(NamedTuple):
    argv: Sequence[str]
    """The agent's command line."""
    prompt: str
    """If it is empty, the session is only opened."""
    access: str
    model: str | None = None
    effort: str | None = None
