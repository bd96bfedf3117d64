"""Adding a repository to an audit takes nothing away from what it finds alone."""

import random
import runpy
import subprocess
from itertools import count, product
from pathlib import Path

import pytest

from clew.learning import consulting, reports
from clew.learning.audit import Audit

NULLS = ("The neq filter silently drops NULL rows", "Rows that are NULL vanish under a neq filter")
RETRIES = ("Fix the webhook retry backoff overflow", "Fix webhook retry backoff overflow again")
BENCHMARK = Path(__file__).parents[2] / "benchmarks" / "audit.py"
TIMES = count(1_700_000_000, 600)


@pytest.fixture
def other(inside):
    inside.sh("git init -q -b main ../other")
    return inside.repo.parent / "other"


def commits(folder, messages):
    """Add a person's commits, each later than all before it."""
    git = ["git", "-C", folder]
    has_head = not subprocess.run([*git, "rev-parse", "-q", "--verify", "HEAD"], capture_output=True).returncode
    stream = "reset refs/heads/main\nfrom refs/heads/main^0\n" * has_head
    for text in messages:
        stream += f"commit refs/heads/main\ncommitter T <t@example.com> {next(TIMES)} +0000\ndata {len(text)}\n{text}\n"
    subprocess.run([*git, "fast-import", "--quiet"], input=stream.encode(), check=True)


def lessons(*texts):
    return [f"Work\n\nLesson: {text}" for text in texts]


def unrelated(number):
    """Texts that share no word."""
    chance = random.Random(number)
    return [" ".join("".join(chance.choices("bcdfghklmnprtvz", k=6)) for _ in range(4)) for _ in range(number)]


def audit(w, *others):
    """The report of an audit that leaves no trace."""
    report = Audit(w.repo, others).save()
    w.sh("rm -r .clew")
    return report


def texts(report):
    return {name: finding.text for name, finding in report.rules.items()}


CASES = {
    "more fixes raise the threshold": (RETRIES, [f"Fix {text}" for text in unrelated(60)]),
    "a fix becomes routine": (RETRIES, [RETRIES[0]] * 30),
    "stronger fixes fill the list": (RETRIES, [f"Fix {text}" for text in unrelated(6) * 3]),
    "stronger lessons fill the list": (lessons(*NULLS), lessons(*unrelated(55) * 3)),
    "the words become common": (
        lessons("Stripe webhooks arrive twice on Mondays", "Dedupe each of the Stripe webhooks by event"),
        lessons(*(f"{word} {text}" for word, text in zip(["Stripe", "Webhooks"] * 20, unrelated(40), strict=True))),
    ),
    "the lesson looks like a template": (
        lessons("The neq filter drops NULL rows", "The neq filter hides NULL rows"),
        lessons(
            *(f"The neq filter {verb} NULL {noun}" for verb, noun in product(("sorts", "pads"), ("keys", "dates")))
        ),
    ),
}


@pytest.mark.parametrize("case", CASES)
def test_no_finding_is_lost(inside, other, case):
    for folder, messages in zip((inside.repo, other), CASES[case], strict=True):
        commits(folder, messages)
    alone, together = texts(audit(inside)), texts(audit(inside, other))
    assert len(alone) == 1 and alone.items() <= together.items() and len(together) <= 50


@pytest.mark.parametrize("case", CASES)
def test_a_finding_that_needs_two_repositories_is_not_lost_to_a_third(inside, other, case):
    inside.sh("git init -q -b main ../third")
    third, ((here, there), crowd) = other.with_name("third"), CASES[case]
    for folder, messages in ((inside.repo, [here]), (other, [there]), (third, crowd)):
        commits(folder, messages)
    [finding] = audit(inside, other).rules.values()
    for added in ((other, third), (third, other)):
        found = audit(inside, *added).rules.values()
        assert any(set(finding.notes) <= set(each.notes) for each in found)


def test_no_planted_lesson_is_lost_among_another_repositorys(inside, other):
    benchmark = runpy.run_path(str(BENCHMARK))
    for folder, name in ((inside.repo, "set-1.txt"), (other, "set-2.txt")):
        planted = benchmark["read_lessons"](Path(__file__).with_name("lessons") / name)
        benchmark["build"](folder, [wordings[:2] for wordings in planted], seed=1)
    alone = texts(audit(inside))
    assert len(alone) > 10 and alone.items() <= texts(audit(inside, other)).items()


def test_the_added_repositorys_own_finding_is_given_too(inside, other):
    commits(inside.repo, [f"Fix {text}" for text in unrelated(60)])
    commits(other, RETRIES)
    assert [finding.occasions for finding in audit(inside, other).rules.values()] == [2]


@pytest.mark.parametrize("is_clone", [False, True])
def test_evidence_is_merged_and_both_repositories_are_quoted(inside, other, is_clone):
    commits(inside.repo, lessons(*NULLS))
    inside.sh(f"git -C {other} pull -q {inside.repo}" * is_clone)
    commits(other, lessons(*["A neq filter leaves out the NULL rows"] * 25))
    [finding] = Audit(inside.repo, [other]).save().rules.values()
    assert (finding.text, finding.occasions) == (NULLS[0], 27)
    assert ["(other: " in quote for quote in reports.quotes(finding.notes, 3)] == [False, False, True]
    assert not Audit(inside.repo, [other]).save().rules and not Audit(inside.repo).save().rules


def test_a_memory_entry_still_counts_when_the_other_repository_learnt_it_first(inside, other):
    commits(other, lessons(NULLS[1]))
    inside.write("MEMORY.md", f"# Memory\n\n## Lessons\n- {NULLS[0]}\n")
    inside.sh(f"git add -A; GIT_COMMITTER_DATE='{next(TIMES)} +0000' git commit -qm Start")
    commits(inside.repo, lessons("A neq filter leaves out the NULL rows"))
    [alone], [together] = audit(inside).rules.values(), audit(inside, other).rules.values()
    assert set(alone.notes) < set(together.notes)


def test_the_other_repositorys_reverts_do_not_crowd_out_these(inside, other):
    commits(inside.repo, ["Revert the cache"])
    commits(other, [f"Revert {text}" for text in unrelated(12)])
    out = inside.clew("audit", "--repo", str(other)).exits(0).out
    assert "Revert the cache" in out and "and 4 more" in out


def test_the_agent_reads_as_much_of_this_repository_as_it_would_alone(inside, other, monkeypatch):
    monkeypatch.setattr(consulting, "MAX_CHUNKS", 2)
    commits(inside.repo, ["Add the cache"])
    commits(other, [f"Add part {number}" for number in range(7_000)])
    reading = Audit(inside.repo, [other]).reading
    assert len(reading.chunks) == 2 and reading.left_out
    assert "Add the cache" in reading.chunks[0] and "Add part 6999" in reading.chunks[1]
