"""An agent drafts or revises a plan. It changes nothing, and nothing that it writes is run."""

from clew.authoring.planning.drafting import PlanDraft, Planner, draft
from clew.authoring.planning.review import permissions
from clew.authoring.planning.revising import Revision, find_plan_to_revise, revise

__all__ = ["PlanDraft", "Planner", "Revision", "draft", "find_plan_to_revise", "permissions", "revise"]
