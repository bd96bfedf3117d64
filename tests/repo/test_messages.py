import pytest
from hypothesis import given
from hypothesis import strategies as st

from clew.repo.git import Repo, history
from clew.repo.git.messages import Style

from support.world import boxes, plan

CONVENTIONAL = Style("chore: ", conventional=True)
TEXT = st.text(st.sampled_from("ab :.#😀"), max_size=400)


@pytest.mark.parametrize(
    ("subject", "written"),
    [
        ("Create the index.", "chore: create the index"),
        ("README: say more", "chore: `README:` say more"),
        ("fix(parser): Crash on empty input", "fix(parser): crash on empty input"),
        ("Élargir la marge", "chore: élargir la marge"),
        ("Add " + "word " * 30, "chore: add " + "word " * 12 + "…"),
        ("...", "chore: update"),
    ],
)
def test_subjects(subject, written):
    assert CONVENTIONAL.message(subject, "", {}) == written.replace(" …", "…") + "\n"


@given(TEXT, TEXT)
def test_long_lines_are_folded_and_read_back_whole(output, text):
    parts = ("Do it", f"Output:\n    {output}", {"Event": "iteration", "Text": text})
    folded = CONVENTIONAL.message(*parts)
    assert all(len(line.encode("utf-16-le")) <= 200 for line in folded.split("\n"))
    assert history.unfolded(folded).partition("\n")[2] == history.message(*parts).partition("\n")[2]


@pytest.mark.parametrize(
    ("sign", "prefix", "style"),
    [
        ("true", "", Style()),
        ("true", "ABC-1 ", Style("ABC-1 ")),
        ("true", "docs(plan): ", Style("docs(plan): ", True)),
        ("touch commitlint.config.js", "", CONVENTIONAL),
        ("""echo '{"commitlint": {}}' > package.json""", "", CONVENTIONAL),
        ("for s in 'feat: a' 'fix(x): b' 'docs: c' d; do git commit --allow-empty -m \"$s\"; done", "", CONVENTIONAL),
        ("for s in 'feat: a' b c d; do git commit --allow-empty -m \"$s\"; done", "", Style()),
    ],
)
def test_what_the_repository_shows(inside, sign, prefix, style):
    inside.sh(sign)
    assert Style.of(Repo.open(inside.repo), prefix) == style


@pytest.mark.parametrize(
    ("bot", "bots_subject", "peoples_subject"),
    [
        ("dependabot[bot]", "Bump pytest", "add a flag"),
        ("dependabot[bot]", "Bump pytest", "feat: add a flag"),
        ("Renovate Bot", "chore(deps): update pytest", "Add a flag"),
    ],
)
def test_a_bots_commits_do_not_set_the_style(inside, bot, bots_subject, peoples_subject):
    commit = "for n in $(seq {}); do git commit -q --allow-empty --author '{} <a@example.com>' -m '{}'; done"
    inside.sh(commit.format(8, "Talbot", peoples_subject) + "; " + commit.format(45, bot, bots_subject))
    repo = Repo.open(inside.repo)
    shipped = Style.of_people(repo, "", "HEAD")
    assert Style.of(repo).conventional == shipped.conventional == peoples_subject.startswith("feat")
    assert shipped.starts_small == peoples_subject.startswith("add")


def test_a_plan_whose_path_is_folded_keeps_its_history(w):
    path = f"{'long folder/' * 9}plan.md"
    w.setup("unused", files={path: plan(boxes(1)), ".commitlintrc": "{}"})
    w.run(path).exits(0)
    assert "Create out/t1" in w.clew("log").out
