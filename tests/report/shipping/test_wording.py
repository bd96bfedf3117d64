import pytest

from clew.agents.report import parse_report
from clew.repo.git.messages import Style
from clew.report.shipping.wording import fit

PLAIN, TYPED = Style(), Style("chore: ", conventional=True)
LONG = "Move the retry loop out of `Client.send`, so that the uploader and the downloader can both use it"


@pytest.mark.parametrize(
    ("subject", "files", "style", "wanted"),
    [
        ("Add the flag.", ["a.py"], PLAIN, "Add the flag"),
        ("feat(cli): add the flag", ["a.py"], PLAIN, "Add the flag"),
        ("Add the flag", ["a.py"], Style(starts_small=True), "add the flag"),
        ("README gets a table", ["README.md"], Style(starts_small=True), "README gets a table"),
        (LONG, ["a.py"], PLAIN, "Move the retry loop out of `Client.send`"),
        ("Add the flag", ["a.py", "PRD.md"], TYPED, "feat: Add the flag"),
        ("Add the flag", ["README.md"], TYPED, "docs: Add the flag"),
        ("Add a case", ["tests/test_a.py"], TYPED, "test: Add a case"),
        ("Fix the crash", ["a.py"], TYPED, "fix: Fix the crash"),
        ("Bump httpx", ["uv.lock", "pyproject.toml"], TYPED, "build: Bump httpx"),
        ("Tidy up", ["a.py"], TYPED, "chore: Tidy up"),
        ("Add the flag", ["a.py"], Style("chore(x): ", conventional=True, is_set=True), "chore(x): Add the flag"),
        ("x" * 100, ["a.py"], Style("ABC-1 "), "x" * 66),
    ],
)
def test_a_subject_fits_the_repository(subject, files, style, wanted):
    assert fit(subject, files, style) == wanted


@pytest.mark.parametrize(
    ("line", "wanted"),
    [
        ("Commit: fix(io): close the file", "fix(io): close the file"),
        ("**Commit message:** Close the file", "Close the file"),
        ("Commit: `Close the file`", "Close the file"),
        ("Commit: Note the defaced page", "Note the defaced page"),
        ("Commit: 3fa9c1d Close the file", ""),
        ("Commit: none, as told", ""),
        ("Commit: not committed", ""),
        ("Commit: left to the runner", ""),
    ],
)
def test_only_a_subject_counts_as_an_offer(line, wanted):
    report = parse_report(f"Result: done\n{line}\nSummary: Closed it")
    assert (report.commit, report.summary) == (wanted, "Closed it")
