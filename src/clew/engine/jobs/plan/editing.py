"""Bringing a person's edit into a plan that has moved on since. Plans are never merged as text."""

from clew.plan import Box, PlanFile


def replay(before: PlanFile, current: PlanFile, edited: PlanFile) -> PlanFile:
    """Do again to `edited` what the runner has done to turn `before` into `current`."""
    while additions := _added_since(before, current, edited):
        edited = edited.nest(additions)
    for box in current.outline.boxes:
        old, new = before.keyed.get(box.key), edited.keyed.get(box.key)
        if isinstance(new, Box) and box.done != (isinstance(old, Box) and old.done):
            edited.tick(new, None) if box.done else edited.reopen(new)
    for role, lines in current.ledger.sections.items():
        theirs, old_lines = edited.ledger.sections[role], before.ledger.sections[role]
        if theirs == old_lines or role == "log":
            theirs[:] = lines
        elif role != "state":
            theirs += [line for line in lines if line not in old_lines]
    edited.state = current.state
    return edited


def _added_since(before: PlanFile, current: PlanFile, edited: PlanFile) -> dict[Box, list[str]]:
    additions: dict[Box, list[str]] = {}
    for box in current.outline.boxes:
        parent = edited.keyed.get(box.parent.key) if box.parent else None
        if (
            isinstance(parent, Box)
            and box.key not in before.keyed
            and box.key not in edited.keyed
            and box.text not in (c.text for c in parent.children)
        ):
            additions.setdefault(parent, []).append(f"[ ] {box.written}")
    return additions
