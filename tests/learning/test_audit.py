import json
import runpy
import subprocess
import time
from datetime import date
from itertools import product
from pathlib import Path

import pytest

from clew.learning import consulting, failures, insights
from clew.learning.audit import Audit
from clew.learning.similarity import Similarity, words_of
from clew.memory import rules
from clew.repo import sources
from clew.repo.git import history
from clew.repo.journal import Iteration

from support.world import FAKE_KEY, HONEST, boxes, plan

NULLS = ("The neq filter silently drops NULL rows", "Rows that are NULL vanish under a neq filter")
BENCHMARK = Path(__file__).parents[2] / "benchmarks" / "audit.py"


def commit(w, message, *paths, days_ago=0, folder=None):
    folder = folder or w.repo
    for path in paths:
        (folder / path).parent.mkdir(parents=True, exist_ok=True)
        (folder / path).write_text(f"{time.time_ns()}\n")
    env = w.env | {"GIT_COMMITTER_DATE": f"{int(time.time() - days_ago * 86_400)} +0000"}
    script = "git add -A && git commit -q --allow-empty -F - && git rev-parse HEAD"
    done = subprocess.run(["bash", "-c", script], cwd=folder, env=env, input=message, text=True, capture_output=True)
    return done.stdout.strip()


def iteration(w, name, lesson="", *, number=1, output="", **where):
    one = Iteration(name, number, "1.1", "Do it", "failed" if output else "done", output=output)
    one.said = {"Reason": ["The gate `make test` fails (exit 1)."] * bool(output), "Learning": [lesson]}
    return commit(w, history.message(one.text, one.body(), one.trailers()), **where)


def proposed(w, *others, period=None):
    return list(Audit(w.repo, others, period).save().rules.values())


def test_a_lesson_from_real_runs_is_proposed_with_its_commits_and_once(w):
    files = {f"plans/p{n}.md": plan(boxes(1, n + 1)) for n in range(3)} | {"MEMORY.md": "# Memory\n"}
    w.setup("unused\n", files=files)
    for n, lesson in enumerate([*NULLS, "Use tabs in Makefiles"]):
        w.agent(f'{HONEST}; echo "Learning: {lesson}"')
        w.run(f"plans/p{n}.md").exits(0)
    ran = w.clew("audit").exits(0)
    assert "No agent is installed" in ran.err and "3 iterations of 3 plans" in ran.out
    [rule] = rules.load(w.repo)  # The copies of the third lesson in its plan and in memory are not a recurrence.
    assert (rule.status, rule.text) == ("proposed", NULLS[0])
    written = w.read(f".clew/rules/{rule.name}.md")
    assert all(text in written and w.sh(f"git log -1 --format=%h --grep='{text}'") in written for text in NULLS)
    w.sh("git add -A && git commit -qm audit")
    assert "Nothing is new" in w.clew("audit").exits(0).out and w.clean()


@pytest.mark.parametrize("fate", ["rm .clew/rules/*", "clew rules retire the-neq", "rm -r .clew/audits"])
def test_nothing_is_proposed_twice(inside, fate):
    for name, lesson in zip("ab", NULLS, strict=True):
        iteration(inside, name, lesson)
    assert len(proposed(inside)) == 1
    inside.sh(fate)
    iteration(inside, "c", "A neq filter leaves out the NULL rows")
    assert not proposed(inside)


def test_a_recurrence_spans_audits_and_the_report_starts_where_the_last_ended(inside):
    iteration(inside, "a", NULLS[0])
    assert not proposed(inside)
    iteration(inside, "b", NULLS[1])
    report = Audit(inside.repo).save()
    assert (len(report.rules), report.commits) == (1, 1)


def test_a_second_report_on_one_day_leaves_the_first(inside):
    paths = []
    for name in "ab":
        iteration(inside, name)
        audit = Audit(inside.repo)
        audit.report.day = date(2030, 1, 31)
        paths.append(audit.save().path)
    assert paths == [".clew/audits/2030-01-31.md", ".clew/audits/2030-01-31-2.md"]


def test_one_job_is_one_occasion_until_its_file_gets_another(inside):
    for number, lesson in enumerate(NULLS, 1):
        iteration(inside, "PRD.md", lesson, number=number)
    for name in "ab":
        iteration(inside, name, "Nothing new to report this time")
    assert not proposed(inside)
    iteration(inside, "PRD.md", NULLS[0], number=1)
    assert len(proposed(inside)) == 1


def test_since_limits_the_period(inside):
    iteration(inside, "a", NULLS[0], days_ago=30)
    iteration(inside, "b", NULLS[1], days_ago=1)
    assert not proposed(inside, period=7 * 86_400)
    assert len(proposed(inside, period=1e12)) == 1


def test_several_repositories_and_a_clone_that_adds_nothing(inside):
    iteration(inside, "PRD.md", NULLS[0])
    inside.sh("git clone -q . ../clone; git init -q ../other; git init -q ../empty")
    clone, other, empty = (inside.repo.parent / name for name in ("clone", "other", "empty"))
    assert not proposed(inside, clone, empty, inside.repo)
    theirs = iteration(inside, "PRD.md", NULLS[1], folder=other)
    [rule] = json.loads(inside.clew("audit", "--repo", "../other", "--json").exits(0).out)["rules"]
    assert theirs in rule["commits"] and not (other / ".clew").exists()
    assert "not in a git repository" in inside.clew("audit", "--repo", str(inside.side)).exits(2).err


@pytest.mark.parametrize("setting", ["color.ui auto", "color.ui always", "blame.ignoreRevsFile .not-in-this-project"])
def test_peoples_commits_and_notes_are_evidence(inside, setting):
    inside.sh(f"git config --global {setting}")
    inside.write("MEMORY.md", "# Memory\n\n## Lessons\n- Stripe delivers webhooks twice, so dedupe events\n")
    inside.write("old.md", "# Old\n- [x] Done\n\n## Running Learnings\n- Excel CSV exports start with a BOM\n")
    notes = commit(inside, "Start", days_ago=9)
    fix = commit(inside, "Keep NULL rows in the neq filter", "a.py")
    commit(inside, "Add the importer\n\nLesson: strip the BOM from CSV files\nthat Excel exports", "b.py")
    iteration(inside, "a", NULLS[0])
    iteration(inside, "a", "Dedupe Stripe webhook events, which can be delivered twice", number=2)
    for n in range(3):
        commit(inside, "Fix typo", f"doc{n}.py")
        commit(inside, f"Add the export endpoint, part {n}", f"part{n}.py")
    found = proposed(inside)
    assert sorted(sum(note.commit == sha for f in found for note in f.notes) for sha in (fix, notes)) == [1, 2]
    assert len(found) == 3


def test_failures_reverts_and_fragile_files(inside):
    commit(inside, "Start", *(f"src/{name}.py" for name in ("calm", "quiet", "still", "parser", "cache")))
    for name, port in zip("ab", (5432, 5433), strict=True):
        iteration(inside, name, output=f"$ make test\nE   OSError: postgres refused port {port}\n1 failed\n[exit 1]")
        iteration(inside, name, number=2, output="$ make test\nE   assert 1 == 2\n1 failed\n[exit 1]")
    for subject in ("Fix quoting", "fix: empty input", "Hotfix for unicode"):
        commit(inside, subject, "src/parser.py")
    for subject in ("Speed up lookups", "Shard by tenant"):
        inside.sh(f"git revert --no-edit {commit(inside, subject, 'src/cache.py')}")
    report = Audit(inside.repo).save()
    failure, parser, cache = report.rules.values()
    assert failure.text.endswith("postgres refused port 5433")
    assert (parser.paths, cache.paths) == (("src/parser.py",), ("src/cache.py",)) and "2 reverts" in cache.text
    assert 'Revert "Shard by tenant"' in inside.read(report.path) and not proposed(inside)


def test_phases_over_budget(w):
    w.setup("unused\n", files={f"p{n}.md": plan("- Max iterations: 1\n" + boxes(2, 2 * n)) for n in (1, 2)})
    for n in (1, 2):
        w.run(f"p{n}.md").exits(3)
    out = w.clew("audit").exits(0).out
    assert "(p2.md): Phase 1 reached `Max iterations: 1`" in out and "keep running over their budgets" in out


@pytest.mark.parametrize(
    ("output", "cause"),
    [
        ("Traceback:\n  File \"a.py\"\nModuleNotFoundError: No module named 'yaml'", "ModuleNotFoundError: No module"),
        ("src/a.ts:3:1: error TS2307: Cannot find module 'left-pad'\nnpm ERR! code 2", "error TS2307"),
        ("a.py:1:8: F401 `os` imported but unused\nFound 1 error.", "F401"),
        ("FAILED tests/test_a.py::test_b - AssertionError: assert 1 == 2\n=== 1 failed in 0.1s ===", ""),
    ],
)
def test_the_cause_of_a_failure(output, cause):
    found = failures.cause("The gate `x` fails (exit 1).", output)
    assert found.startswith(cause) and bool(found) == bool(cause)


@pytest.mark.parametrize(
    ("texts", "groups"),
    [
        (["迁移之前必须先备份数据库", "数据库迁移之前要先备份", "日志按天滚动"], 2),
        (["Die Migrationen müssen vor den Tests laufen", "Vor den Tests muss man die Migration laufen lassen"], 1),
        (["GitHub masks secrets", "GitHub limits anonymous calls"], 2),
    ],
)
def test_likeness(texts, groups):
    words = [words_of(text) for text in texts]
    assert len(Similarity(words).groups(words)) == groups


def test_one_sentence_with_different_things_in_it_is_not_one_lesson(inside):
    for n, things in enumerate(product(("billing", "search"), ("logs", "keys"), ("s3", "vault"))):
        iteration(inside, f"p{n}", "The {} service keeps its {} in {}".format(*things))
    for name, verb in zip("ab", ("drops", "hides"), strict=True):
        iteration(inside, name, f"The neq filter {verb} NULL rows")
    assert [finding.text for finding in proposed(inside)] == ["The neq filter drops NULL rows"]


def test_planted_lessons_are_found_among_one_offs(inside):
    benchmark = runpy.run_path(str(BENCHMARK))
    files = sorted(Path(__file__).with_name("lessons").glob("*.txt"))
    for path in files:
        got = benchmark["measure"](benchmark["read_lessons"](path), seed=1)
        assert got["found"] >= 0.9 * got["planted"] > 0 and got["found"] >= 0.9 * got["proposed"], path
    assert len(files) == 3


def answer(w, text):
    (w.side / "answer").write_text(text)
    w.agent('echo scribble > scribble.txt; cat "$SIDE/answer"')


def test_an_agent_words_rules_and_finds_insights_with_real_commits(w):
    one, two = (iteration(w, name, lesson) for name, lesson in zip("ab", NULLS, strict=True))
    commit(w, f"Fix the login that used {FAKE_KEY}", "a.py")
    answer(
        w,
        f"**Rule:** Pair neq with an is-null\ntest ({one[:8]}).\nFinding: F1\nPaths: `db/**`\nCommits: {two[:8]}, 1234abc\n\n"
        "Rule: An invented one.\nCommits: abc1234\n\n"
        f"Insight: Reports undercount customers with no region.\nWorkstreams: a, b\nCommits: {one[:7]}, deadbee1\n",
    )
    ran = w.clew("audit", *w.agent_flags).exits(0)
    assert "1 read-only call" in ran.err and "Left out 1 suggestion" in ran.out
    [call], [rule], [insight] = w.calls("audit"), rules.load(w.repo), insights.load(w.repo)
    assert NULLS[1] in call.prompt and FAKE_KEY not in call.prompt and not (w.repo / "scribble.txt").exists()
    assert (rule.text, rule.paths, rule.status) == ("Pair neq with an is-null test.", ("db/**",), "proposed")
    assert insight.status == "pending" and [quote[:10] for quote in insight.evidence] == [one[:10]]
    assert not w.sh(f"grep -rlE '1234abc|deadbee1|{FAKE_KEY}' .clew")

    w.clew("audit", *w.agent_flags).exits(0)
    assert len(w.calls("audit")) == 1
    w.clew("insights", "dismiss", insight.name).exits(0)
    iteration(w, "c", "Tabs matter in Makefiles")
    w.clew("audit", *w.agent_flags).exits(0)
    later = w.calls("audit")[1].prompt
    assert "dismissed insight: Reports undercount" in later and "Tabs matter" in later and one[:10] not in later
    assert (len(rules.load(w.repo)), len(insights.load(w.repo))) == (1, 1)


def test_an_agent_that_writes_cannot_reach_the_users_files(w):
    w.write(".gitignore", ".env\n")
    w.write(".env", "mine")
    iteration(w, "a", NULLS[0])
    w.agent('cat .env .gitignore > "$SIDE/seen"; echo theirs > .env; git push -q origin HEAD:refs/heads/x; echo None.')
    w.clew("audit", *w.agent_flags).exits(0)
    assert (w.read(".env"), (w.side / "seen").read_text(), w.sh("git branch")) == ("mine", ".env\n", "* main")


def test_a_short_commit_may_have_no_digit():
    [rule] = consulting.parse("Rule: Pair neq with is-null (abcdefab), or rows are defaced.\nCommits: fedcbaf")
    assert rule.cited[:2] == ["fedcbaf", "abcdefab"] and rule.wording == "Pair neq with is-null, or rows are defaced."


@pytest.mark.quick
def test_a_rule_replaces_only_the_finding_that_it_names(w):
    for name, lesson in zip("ab", NULLS, strict=True):
        iteration(w, name, lesson)
    other = commit(w, "Pin the compiler", "a.py")
    answer(w, f"Rule: Pin every compiler version.\nFinding: none (F1 is about something else)\nCommits: {other}\n")
    w.clew("audit", "--agent-cmd", f"KEY={FAKE_KEY} {w.agent_flags[1]}").exits(0)
    assert {rule.text for rule in rules.load(w.repo)} == {NULLS[0], "Pin every compiler version."}
    assert not w.sh(f"grep -rl {FAKE_KEY[:30]} .clew")


def test_an_agent_that_is_only_installed_is_not_paid_unasked_and_one_that_fails_loses_nothing(w):
    for name, lesson in zip("ab", NULLS, strict=True):
        iteration(w, name, lesson)
    w.as_claude('cat "$STREAMS/auth-401.jsonl"; exit 1')
    assert "none was named" in w.clew("audit").exits(0).err and not w.calls(None)
    w.sh("rm -r .clew")
    w.clew("audit", "--agent", "codex").exits(5)
    w.clew("audit", *w.agent_flags).exits(5)
    assert len(rules.load(w.repo)) == 1


def test_a_long_history_is_mapped_and_folded_within_bounds():
    prompts = []

    def ask(prompt):
        prompts.append(prompt)
        return "a note that never ends\n" * 5_000

    chunks = sources.chunks("".join(f"{n:010x} a commit\n" for n in range(50_000)))
    reading = consulting.Reading(chunks, 50_000, 0)
    consulting.consult(ask, reading, [], [])
    assert len(prompts) == reading.calls == len(chunks) + 2 + 1
    assert max(map(sources.line_count, prompts)) < sources.DIRECT_LINES + 50
