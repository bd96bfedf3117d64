"""What an audit shows as evidence: the lines of a skill edit, and the quotation for an agent's suggestion."""

import zlib

import pytest
from markdown_it import MarkdownIt

from clew.base import frontmatter
from clew.learning import insights
from clew.learning.audit import Audit

from support.world import FAKE_KEY, HONEST, boxes, plan

SKILL = ".claude/skills/style"
TABS, NULLS = "Makefiles need tabs for indentation", "The neq filter silently drops NULL rows"


def commit(w, subject, files):
    for path, content in files.items():
        w.write(f"{SKILL}/{path}", content)
    w.sh(f"git add -A && git commit -qm '{subject}'")


def last_edit(w):
    """The report's lines about the newest skill edit."""
    section = w.read(Audit(w.repo).save().path).partition("## Skills edited\n\n")[2]
    return [line.strip() for line in section.partition("\n- ")[0].partition("\n\n")[0].strip().split("\n")]


@pytest.mark.parametrize("then", ["", "git commit -qam mine;"])
def test_an_agents_skill_edit_shows_its_lines(w, then):
    script = f"sed -i s/local/UTC/ {SKILL}/SKILL.md; {then} {HONEST}"
    w.setup(plan(f"- Skill: style\n{boxes(1)}"), script, {f"{SKILL}/SKILL.md": "# Style\nWrite local times.\n"})
    w.run().exits(0)
    out = w.clew("audit").exits(0).out
    lines = [line.strip() for line in out.partition("Mended the skill style")[2].split("\n")[1:4]]
    assert lines == [f"{SKILL}/SKILL.md: 1 line added, 1 removed", "- Write local times.", "+ Write UTC times."]


def test_a_skill_edit_keeps_the_key_that_stored_audits_know(inside):
    commit(inside, "Start", {"SKILL.md": "One\n"})
    [note] = Audit(inside.repo).report.events
    assert note.text == "A person changed the skill style: Start"
    assert note.key == f"{zlib.crc32(f'a commit {note.text}'.encode()):08x}"


@pytest.mark.parametrize(
    ("change", "said"),
    [
        ("git rm -q a.md", ["a.md`: deleted, 2 lines removed", "- `- One`", "- `- Two`"]),
        ("git mv a.md b.md", ["b.md`: renamed", f"- `from {SKILL}/a.md`"]),
        ("chmod +x a.md", ["a.md`: its mode changed"]),
        (r"printf 'One\r\nTwo\r\n' > a.md", ["a.md`: only line ends or control characters changed"]),
        (r"printf '\0\1' > c.png", ["c.png`: new, not text"]),
        ("seq 100000 > a.md", ["a.md`: too large to compare"]),
        ("echo Three >> a.md; git commit -qam More; git revert -n HEAD", ["a.md`: 1 line removed", "- `- Three`"]),
    ],
)
def test_each_kind_of_change_to_a_skill(inside, change, said):
    commit(inside, "Start", {"SKILL.md": "Style\n", "a.md": "One\nTwo\n"})
    inside.sh(f"git config diff.noprefix true; git config color.ui always; cd {SKILL}; {change}")
    commit(inside, "Revert it" if "revert" in change else "Tidy", {})
    assert last_edit(inside)[1:] == [f"- `{SKILL}/{said[0]}", *said[1:]]


def test_a_partial_clone_names_the_file_and_downloads_nothing(inside):
    for word in ("One", "Two"):
        commit(inside, "Tidy", {"SKILL.md": f"{word}\n"})
    inside.sh("git config uploadpack.allowFilter true; git clone -q --filter=blob:none file://$PWD ../partial")
    report = Audit(inside.repo.parent / "partial").report
    [change] = report.skill_edits[inside.sh("git rev-parse HEAD")].files
    assert (change.path, change.summary) == (f"{SKILL}/SKILL.md", "its contents are not in this clone")


def test_a_change_at_the_end_of_a_long_line_is_seen(inside):
    for zone in ("local time", "UTC"):
        commit(inside, "Tidy", {"SKILL.md": f"{'Some words. ' * 50}Use {zone}.\n"})
    removed, added = last_edit(inside)[2:]
    assert removed.endswith("Use local time.`") and added.endswith("Use UTC.`")


def test_a_large_skill_edit_is_bounded_and_shows_both_sides(inside):
    for word in ("old", "new"):
        text = "".join(f"{word} {n} {'word ' * 100}\n" for n in range(50))
        commit(inside, "Rewrite", {f"{name}.md": text for name in ("SKILL", *"ABCDEFGHI")})
    lines = last_edit(inside)
    assert lines[1] == f"- `{SKILL}/SKILL.md`: 50 lines added, 50 removed" and lines[-1] == "- and 7 more files"
    assert [line[3:10] for line in lines[2:6]] == ["- old 0", "- old 1", "+ new 0", "+ new 1"]
    assert len("".join(lines)) < 2_500


def test_a_skills_lines_are_masked_and_stay_plain_text(inside):
    rows = ["MIIEvQIBADANBgkqhkiG9w0BAQEFAASCBKcwggSjAgEAAoIBAQC7Zq7Lm2Xc9Vb4", "Nn8Kd3Hs6Jf1Gt5Ry0WpQe4Tu7Io2Pa9Sd3F"]
    block = "-----BEGIN {0} KEY-----\n{1}\n{2}\n-----END {0} KEY-----\n"
    commit(inside, "Start", {"key.md": block.format("PRIVATE", *rows)})
    text = f"{'x ' * 45}{FAKE_KEY}\n``` <img src=x> ![a](b) `\n# \x1b[31m**Loud** <!--\n"
    commit(inside, "Add <b>it</b>", {"[a](b).md": text, "key.md": block.format("PRIVATE", rows[0], rows[1][::-1])})
    out = inside.clew("audit").exits(0).out
    report = inside.sh("cat .clew/audits/*.md")
    assert not any(secret in out + report for secret in (FAKE_KEY[:20], rows[0], rows[1], rows[1][::-1], "\x1b"))
    inline = [child for token in MarkdownIt().parse(frontmatter.body(report)) for child in token.children or ()]
    assert {child.type for child in inline} == {"text", "code_inline"}
    assert "+ ``` <img src=x> ![a](b) `" in [child.content for child in inline]


REPORT = f"""echo "Summary: Wrote the file
Learning: {TABS}
Learning: {NULLS}
Decision: Amounts are stored as integer cents
Handoff: The staging certificate expires in March"
"""


def suggest(w, answer, *flags):
    (w.side / "answer").write_text(answer)
    w.agent('cat "$SIDE/answer"')
    w.clew("audit", *w.agent_flags, *flags).exits(0)
    return {
        insight.text: [quote.partition("): ")[2] for quote in insight.evidence] for insight in insights.load(w.repo)
    }


def test_an_insight_quotes_what_bears_on_it(w):
    w.setup(plan(boxes(1)), f"{HONEST}; {REPORT}")
    w.run().exits(0)
    sha, subject = w.sh("git log -1 --format='%H %s' --grep='^Learning'").split(" ", 1)
    wanted = {
        "Reports undercount, since neq leaves out NULLs.": [NULLS],
        "Billing must send cents.": ["Amounts are stored as integer cents"],
        "Renew the certificate before the launch.": ["The staging certificate expires in March"],
        "Penguins cannot fly.": [subject],
    }
    assert suggest(w, "".join(f"Insight: {text}\nCommits: {sha}, {sha[:8]}\n\n" for text in wanted)) == wanted


def test_a_persons_commit_is_quoted_where_it_bears_even_from_before_the_period(w):
    w.write(
        "message", f"Tidy up\n\nLesson: {TABS}\n\nAlso:\n- Rename the logger\n- Store amounts as integer\n  cents\n"
    )
    w.sh("git add -A; GIT_COMMITTER_DATE='2020-01-01 00:00' git commit -qF message; git commit --allow-empty -m Later")
    found = suggest(w, f"Insight: Billing must send cents.\nCommits: {w.sh('git rev-parse HEAD~')}\n", "--since", "7d")
    assert list(found.values()) == [["Store amounts as integer cents"]]


def test_a_rule_does_not_take_over_a_finding_that_only_shares_its_commits(w):
    w.setup("unused\n", f"{HONEST}; {REPORT}", {f"p{n}.md": plan(boxes(1, n)) for n in (1, 2)})
    for n in (1, 2):
        w.run(f"p{n}.md").exits(0)
    commits = w.sh("git log --format=%h --grep='^Learning'").replace("\n", ", ")
    suggest(w, f"Rule: Keep money in cents.\nCommits: {commits}\n\nRule: Pair neq with is-null.\nCommits: {commits}\n")
    files = {frontmatter.body(text := path.read_text()).strip(): text for path in w.repo.glob(".clew/rules/*.md")}
    assert set(files) == {TABS, "Keep money in cents.", "Pair neq with is-null."}
    assert files["Keep money in cents."].count("integer cents") == 2 and NULLS in files["Pair neq with is-null."]
