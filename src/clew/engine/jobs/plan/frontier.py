"""Everything in a plan that could happen next, and everything that waits for a person, in the order of the file."""

from collections.abc import Collection, Container, Iterator, Sequence
from dataclasses import dataclass

from clew.engine.jobs.plan import additions, amendments, choosing, source_notes
from clew.engine.jobs.plan.task import approval_digest, approval_holder, has_actions, is_held
from clew.plan import Box, Phase, PlanFile


@dataclass
class Act:
    """Spend an iteration on it."""

    part: Box | Phase


@dataclass
class Prepare:
    """Add the boxes that `For each`, `Items` or `Context` calls for."""

    part: Box | Phase


@dataclass
class Close:
    """All that is inside it is done: check it as a whole."""

    part: Box | Phase


@dataclass
class Blocker:
    part: Box | Phase
    kind: str
    """`question`, `approval`, `check` (one that only a person can do), `setup` or `limit`."""
    question: str
    proposal: amendments.PendingAmendment | None = None
    """For an approval that is of an amendment."""

    @property
    def text(self) -> str:
        return self.part.text if isinstance(self.part, Box) else self.part.label

    def describe(self) -> str:
        return f"{self.part.id}: {self.question}"


Move = Act | Prepare | Close | Blocker


class Frontier:
    """`prepared` holds the keys that this run has prepared. With None, nothing is.

    With `only`, it has just the work under those keys, which waits for none of the rest.
    """

    def __init__(self, plan: PlanFile, prepared: Container[str] | None = None, only: Collection[str] = ()) -> None:
        self._plan = plan
        self._state = plan.state
        self._prepared = prepared
        self._approved: dict[str, bool] = {}
        self._only = only
        chosen = (box for key in only if isinstance(box := plan.keyed.get(key), Box))
        self._around_chosen = {each for box in chosen for each in (box.phase, *box.ancestors)}

    def __iter__(self) -> Iterator[Move]:
        finished: dict[Phase, bool] = {}

        def is_finished(phase: Phase) -> bool:
            if phase not in finished:
                finished[phase] = all(map(is_finished, phase.needs)) and next(self._phase(phase), None) is None
            return finished[phase]

        phases = self._plan.outline.phases
        # What an inspection has found stands last in the file, and later phases should build on it.
        for phase in sorted(phases, key=lambda phase: not additions.is_found(phase)):
            if (additions.is_found(phase) or all(map(is_finished, phase.needs))) and not is_finished(phase):
                yield from self._phase(phase)
        if not self._only and all(map(is_finished, phases)):
            for criterion in self._plan.outline.criteria:
                record = self._state.peek(criterion.key)
                has_steps = any(box.open and additions.is_missing_step(box) for box in criterion.children)
                waits = record.parked or self._plan.awaits_check(criterion)
                if criterion.open and (record.unmet or waits or has_steps):
                    yield from self._box(criterion) if record.split or has_steps else [self._act(criterion)]

    def _phase(self, phase: Phase) -> Iterator[Move]:
        if phase.fields.skip or not self._is_wanted(phase):
            return
        record, spent = self._state.peek(phase.key), self._state.phases.get(phase.key)
        preparation = [box for box in phase.boxes[:2] if source_notes.is_preparation(box)]
        if not has_actions(phase):
            preparation = phase.boxes
        own = [box for box in phase.boxes if box not in preparation]
        unfinished = any(box.open for box in own) if own else not (spent and spent.closed)
        if self._waits(phase):
            yield self._act(phase)
        elif moves := list(self._preparation(preparation)):
            yield from moves
        elif unfinished and (phase.fields.sources or phase.fields.skill) and self._unprepared(phase):
            yield Prepare(phase)
        elif next(self._boxes(own, independent=False), None):
            yield from self._boxes(own, choosing.are_independent(phase))
        elif (spent and spent.closed) or (self._only and self._has_others_open(phase, own)):
            return
        elif not own or record.unmet:
            yield self._act(phase)
        elif spent or phase.fields.checks:
            yield Close(phase)

    def _preparation(self, boxes: Sequence[Box]) -> Iterator[Move]:
        """Chosen work needs its phase's notes, whether or not they were chosen."""
        whole = Frontier(self._plan, self._prepared) if self._only else self
        return whole._boxes(boxes, independent=False)

    def _is_wanted(self, part: Box | Phase) -> bool:
        return choosing.covers(self._only, part) or part in self._around_chosen

    def _has_others_open(self, holder: Box | Phase, inside: Sequence[Box]) -> bool:
        """Whether it is on the way to chosen work, and cannot be closed before the rest is done."""
        return not choosing.covers(self._only, holder) and (
            any(box.open for box in inside) or self._state.peek(holder.key).unmet
        )

    def _boxes(self, boxes: Sequence[Box], independent: bool) -> Iterator[Move]:
        moved = False
        for position, box in enumerate(boxes):
            if moved and not independent and not choosing.side_by_side(boxes[position - 1], box):
                return
            if box.skip or (box.done and not box.children and not box.fields.for_each):
                continue
            for move in self._box(box) if not self._only or self._is_wanted(box) else ():
                moved = True
                yield move

    def _box(self, box: Box) -> Iterator[Move]:
        record = self._state.peek(box.key)
        if box.open and (self._waits(box) or is_held(self._plan, box)):
            yield self._act(box if self._waits(box) else self._plan.keyed[record.held_by])
            return
        if box.fields.repeats and self._unprepared(box):
            yield Prepare(box)
            return
        inside = False
        for move in self._boxes(box.children, choosing.are_independent(box)):
            inside = True
            yield move
        if box.open and not inside and not (self._only and self._has_others_open(box, box.children)):
            closes = additions.parts_of(box) and not box.run and (record.split or not record.unmet)
            if closes or choosing.covers(self._only, box):
                yield Close(box) if closes else self._act(box)

    def _unprepared(self, part: Box | Phase) -> bool:
        return self._prepared is not None and part.key not in self._prepared

    def _waits(self, part: Box | Phase) -> bool:
        record = self._state.peek(part.key)
        asks_to_amend = record.amendment and amendments.pending(self._plan, part.key)
        return bool(record.parked or self._plan.awaits_check(part) or asks_to_amend)

    def _act(self, part: Box | Phase) -> Act | Blocker:
        record = self._state.peek(part.key)
        if record.amendment and (proposal := amendments.pending(self._plan, part.key)):
            question = f"The agent asks to change the plan: {proposal.summary.rstrip('.')}. {proposal.reason}"
            return Blocker(part, "approval", question.strip(), proposal)
        if record.parked:
            return Blocker(part, "setup" if record.missing else "question", record.parked)
        if record.awaiting:
            return Blocker(
                part,
                "check",
                f"A person must check this. If it will not do, say why: `clew tell --action {part.id} WHY`.",
            )
        if self._plan.awaits_check(part):
            question = (
                f"This is for a person. If an agent must act first, say how: `clew tell --action {part.id} WHAT`."
            )
            return Blocker(part, "check", question)
        if holder := approval_holder(part):
            if holder.key not in self._approved:
                self._approved[holder.key] = self._state.peek(holder.key).approved == approval_digest(holder)
            if not self._approved[holder.key]:
                return Blocker(holder, "approval", "This needs a person's approval before it starts.")
        return Act(part)
