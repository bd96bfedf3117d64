"""Whether a blocker has been answered by a message that no run has applied yet."""

from collections.abc import Sequence

from clew.engine.inbox import Message
from clew.engine.jobs.plan.frontier import Blocker
from clew.engine.jobs.plan.task import approval_digest


def to(blocker: Blocker, messages: Sequence[Message]) -> Message | None:
    """The latest message that answers it. A note approves nothing, and an approval holds only for its own terms."""
    return next((message for message in reversed(messages) if _answers(message, blocker)), None)


def answered(blockers: Sequence[Blocker], messages: Sequence[Message]) -> list[str]:
    """The ids of the blockers that these messages answer."""
    return [blocker.part.id for blocker in blockers if to(blocker, messages)]


def _answers(message: Message, blocker: Blocker) -> bool:
    kind, is_for_it = message["kind"], message.get("key") == blocker.part.key
    if blocker.proposal:
        is_accepted = kind == "amend" and message["digest"] == blocker.proposal.digest
        return is_for_it and (is_accepted or (kind == "tell" and bool(message.get("sees_amendment"))))
    if blocker.kind == "approval":
        return is_for_it and kind == "approve" and message.get("digest") == approval_digest(blocker.part)
    if blocker.kind == "check":
        return is_for_it and (kind == "tell" or (kind == "approve" and not message.get("digest")))
    is_for_all = not (message.get("key") or message.get("aside"))
    return blocker.kind == "question" and kind == "tell" and (is_for_it or is_for_all)
