"""What the engine needs from a job. A plan is one kind of job, and a repeated prompt is the other."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from typing import NamedTuple, Protocol

from clew.base.usage import Usage
from clew.engine.attempt import Assignment, Attempt
from clew.engine.context import RunContext
from clew.engine.gates import Gates
from clew.engine.judging.model import Judgement, ReviewBrief, Terms
from clew.engine.steps import RunState, Start, Stop, Wait
from clew.repo.journal import Iteration


class JobRecord(Protocol):
    """The files in which a job keeps its progress. Only clew writes them, and each of its commits includes them."""

    paths: Sequence[str]

    @property
    def last_iteration(self) -> int: ...

    def load(self) -> None:
        """Start again from what is committed."""

    def catch_up(self) -> None:
        """Take in the commits that people have made since the last call."""

    def note_edit(self) -> str:
        """An agent's edit to these files is about to be undone. Returns advice for the person."""

    def uncommitted_usage(self) -> Usage:
        """Add what agents have spent to the record, and return what has been spent since the last commit."""

    def commit(
        self, subject: str, body: str, trailers: Mapping[str, object], memory_files: Mapping[str, bytes]
    ) -> None:
        """Commit the staged work, the record and these memory files together."""


class Case(NamedTuple):
    """All that the engine must know to judge and commit one attempt."""

    terms: Terms
    review: ReviewBrief
    entry: Iteration
    """The journal's entry, so far with only which iteration this is, and of what."""


class Wording(NamedTuple):
    """How a job describes an iteration that it has recorded."""

    subject: str
    """Of the commit."""
    task: str
    """What the memory's log calls it."""
    next_action: str = ""
    parked: bool = False


class Job(ABC):
    """A job supplies the next step, the prompt and the record. It never runs an agent, or judges an attempt."""

    record: JobRecord

    def __init__(self, context: RunContext, path: str, state: RunState) -> None:
        """`path` is that of the plan or the prompt, from the top of the repository."""
        self.context = context
        self.path = path
        self.state = state
        self.gates = Gates(context)

    @abstractmethod
    def preflight(self) -> None:
        """Refuse a run that could not succeed, before anything is spent."""

    @abstractmethod
    def take_messages(self) -> None:
        """Apply what people have sent since the last step."""

    @abstractmethod
    def next_step(self) -> Start | Wait | Stop | None:
        """What the engine must do next. None if the job has taken a step that is no iteration, and has more."""

    @abstractmethod
    def assign(self, key: str) -> Assignment:
        """Write the prompt for the step that `Start` named."""

    @abstractmethod
    def case_for(self, attempt: Attempt) -> Case | None:
        """None if what the attempt was for is no longer wanted."""

    @abstractmethod
    def apply(self, attempt: Attempt, judgement: Judgement, entry: Iteration) -> Wording:
        """Write the verdict into the record, and complete the entry. The engine then commits both."""

    @abstractmethod
    def keep_for_next_run(self, attempt: Attempt, saved: str) -> None:
        """An attempt was cut off, and its work is under the ref `saved`."""

    @abstractmethod
    def final_gates(self) -> None:
        """Raise `Halt` unless every gate passes on the files as they are."""

    @abstractmethod
    def record_end(self, stop: Stop) -> None:
        """Commit how the run ended, if that is news."""

    def explain_budget(self) -> Stop | None:
        """A call has run out of budget, and does not know whose. Say which limit was reached, if the job knows."""
        return None
