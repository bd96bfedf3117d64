"""The plain data of a judgement: the terms that a job sets, the facts that are found, and the verdict."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from clew.agents import Reply
from clew.agents.caller import Call
from clew.checks import CheckResult, TestResult
from clew.checks.measures import Bar
from clew.engine.prompts import Part
from clew.plan import Check, texts_of
from clew.plan.state import Evidence, TestProof
from clew.repo.workspace.work import Work


@dataclass
class Terms:
    """What an attempt is judged by."""

    name: str = ""
    """The action's id, or the round's number."""
    text: str = ""
    kind: str = "action"
    """`action`, `criterion`, `command` (a `Run` action), `split`, or `round` (of a loop)."""
    timeout: float = 0
    checks: Mapping[str, Sequence[Check]] = field(default_factory=dict)
    """By the key of the box or phase that each proves."""
    failed_before: Collection[str] = ()
    """The keys whose commands failed before the attempt. Only those prove anything by passing now."""
    gates: Sequence[str] = ()
    unenforced_gates: Collection[str] = ()
    """Those that `--allow-red` lets fail, because they have never passed."""
    red_gates: Collection[str] = ()
    """Those that failed before the attempt, and are enforced all the same."""
    suite: str | None = None
    """The command that runs the project's tests. It may be one of the gates."""
    suite_timeout: float = 0
    """The plan's own, since an action that is given little time still has to pass the whole suite."""
    failing_tests: Collection[str] = ()
    owed_tests: Collection[str] = ()
    """With the one before it, as the plan's state has them."""
    owed_is_due: bool = False
    may_leave_red: bool = False
    """Whether a `Red` line in the report lets it leave tests failing."""
    defers: bool = False
    """`Gate: defer` lets it leave any test failing."""
    bars: Sequence[Bar] = ()
    relied_on: Sequence[str] = ()
    """The job's other commands, which an attempt could weaken as well as its own."""
    protect: Sequence[str] = ()
    may_edit: Sequence[str] = ()
    own_files: Collection[str] = ()
    """The job's record, which not even a hook may change."""
    read_only: bool = False
    note: str | None = None
    """The file that a note-taking action must write. It may change no other."""
    note_sources: Sequence[str] = ()
    """The files that its quotations must come from."""
    always_review: bool = False
    may_change_nothing: bool = False
    amendment: str = ""
    """What the report asks to have changed in the plan. Until a person has decided on that, nothing is judged."""
    bad_amendment: str = ""
    """Why what it asks for cannot be done, if it cannot."""
    verifier: Check | None = None
    """Says whether a loop's goal is met. A round is accepted whatever it says."""

    def timeout_of(self, command: str) -> float:
        return max(self.timeout, self.suite_timeout) if command == self.suite else self.timeout

    def all_checks(self, kind: str) -> list[str]:
        return texts_of(kind, *self.checks.values())


class ReviewBrief(NamedTuple):
    """What a reviewer must be told about the job, and who pays for the review."""

    background: Sequence[Part]
    asked: str
    call: Call
    """Without its prompt."""


class Review(NamedTuple):
    passed: bool
    objections: str = ""
    transcript: str = ""


class FailedCheck(NamedTuple):
    stage: str
    """`hook`, `check`, `gate`, `suite` or `measure`."""
    result: CheckResult
    tests: Sequence[TestResult] = ()
    """The failures that count against the attempt."""
    reason: str = ""
    """For a measure: how it falls short."""


class Verification(NamedTuple):
    """What a loop's verifier said."""

    passed: bool
    output: str
    missing: str | None = None


@dataclass
class Facts:
    """What has been found out about an attempt. The fields are in the order in which they are filled in."""

    work: Work = field(default_factory=Work)
    reply: Reply | None = None
    ran: CheckResult | None = None
    """The command of a `Run` action, which takes the place of a reply."""
    changed: Sequence[str] = ()
    """The work's files, without those of the memory."""
    results: list[CheckResult] = field(default_factory=list)
    before: dict[str, CheckResult] = field(default_factory=dict)
    after: dict[str, CheckResult] = field(default_factory=dict)
    """With the one before it: the suite, and each gate that runs tests, on the last commit and on the work."""
    repeated: set[str] = field(default_factory=set)
    """The commands that were given a second run."""
    flaky: list[str] = field(default_factory=list)
    numbers_before: dict[str, CheckResult] = field(default_factory=dict)
    numbers: dict[str, CheckResult] = field(default_factory=dict)
    failure: FailedCheck | None = None
    note_lines: int = 0
    unreadable_note: str = ""
    """Why the note cannot be read, if it cannot."""
    misquoted: Sequence[str] = ()
    """What is wrong with the note's quotations."""
    signs: Sequence[str] = ()
    """Ways in which the work may have weakened a check, each as a phrase that starts with a verb."""
    old_output: list[str] = field(default_factory=list)
    """What failed when its edits to tests and settings were put back."""
    proving: Sequence[str] = ()
    """The tests that it added or changed, and that fail on the last commit's code."""
    review: Review | None = None
    verification: Verification | None = None
    ignored: Sequence[str] = ()
    """Files that the attempt wrote and that git ignores."""

    @property
    def passed(self) -> set[str]:
        """The commands that have passed."""
        return {result.command for result in self.results if result.passed}


@dataclass(frozen=True)
class Verdict:
    result: str
    """`done`, or why not: `failed`, `refused`, `partial`, `timeout`, `blocked` or `split`."""
    reason: str = ""
    output: str = ""
    """What the next attempt should see."""
    evidence: Mapping[str, Evidence] = field(default_factory=dict)
    """By the same keys as the checks."""
    proofs: Mapping[str, TestProof] = field(default_factory=dict)
    """For those keys that are verified by tests, and not by a check."""
    is_progress: bool = False
    """It is partial, has changed files, and breaks nothing."""
    question: str = ""
    """What the agent asks a person, though it does not call itself blocked."""
    protected: Sequence[str] = ()
    """The paths for which it is refused, if `May edit` could allow them all."""
    start_clean: bool = False
    """Whether the next attempt must do without this one's work."""
    missing: str | None = None
    """A program that is not installed, which makes this a fault of the set-up and not of the work."""
    is_barred: bool = False
    """The agent was denied a tool and changed nothing, so the denial is the likely cause."""

    @property
    def accepted(self) -> bool:
        return self.result == "done"


class Judgement(NamedTuple):
    verdict: Verdict
    facts: Facts
