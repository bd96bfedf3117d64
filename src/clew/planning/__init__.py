"""An agent drafts or revises a plan. It changes nothing, and nothing that it writes is run."""

from clew.planning.drafting import Draft, Planner, draft
from clew.planning.review import powers
from clew.planning.revising import Revision, revise

__all__ = ["Draft", "Planner", "Revision", "draft", "powers", "revise"]
