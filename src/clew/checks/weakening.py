"""Signs in the text that an attempt made a check easier to pass, for the ways that running something cannot show.

A sign calls for a review, and proves nothing. Each is a phrase that starts with a verb. `old` and `new` have the two
texts of each file to look at. Findings are counted over all of those, so that moving code is no sign.
"""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping

from clew.base.text import one_line, some

Texts = Mapping[str, str]

_TEST = re.compile(
    r"^[ \t]*+(?:(?:async )?def test|func Test|(?:it|test)(?:\.each)?\s*[('\"]|@Test\b|@test |#\[(?:\w+::)?test\b"
    r"|\[(?:Fact|Test)\b)",
    re.M,
)
_ASSERTION = re.compile(
    r"^[ \t]*+(?:assert|self\.assert|expect\s*\(|require\.\w+\(|t\.(?:Error|Fatal)|with pytest\.raises)", re.M
)
_DISABLED = re.compile(
    r"\b(?:mark|pytest|unittest)\.(?:skip|xfail|importorskip|expectedFailure)|\bskipTest\(|@skip"
    r"|\b(?:it|test|describe)\.(?:skip|only|todo)\b|\bx(?:it|describe|test)\s*\(|\bt\.Skip|#\[ignore"
    r"|@(?:Disabled|Ignore)\b|\bassert (?:True|1)[ \t\r]*$",
    re.M,
)
_RUST_TESTS_START = re.compile(r"#\[(?:cfg\(test\)|(?:\w+::)?test\b)")
_RUST_ASSERTION = re.compile(r"\bassert\w*!\s*\([^;]{0,2000}")
_RUST_DISABLED = re.compile(r"#\[(?:ignore|should_panic)|^[ \t]*+//[/!] ?```.*\b(?:ignore|no_run|should_panic)", re.M)
_DOCTEST = re.compile(r"^[ \t]*+>>> .*(?:\n[ \t]*+(?!>>>|\"\"\"|'''|```)\S.*)*", re.M)
# The tools that each kind of comment or attribute silences.
_SUPPRESSIONS = {
    r"mypy|pyright|\bty\b|pyrefly": r"# *(?:type|pyright|ty|pyrefly): *(?:ignore|basic)|# *mypy:|no_type_check",
    r"ruff|flake8": r"# *(?:(?:ruff|flake8): *)?(?i:noqa)|# *ruff: *(?:disable|ignore)",
    r"ruff|black|isort": r"# *(?:fmt|isort): *(?:off|skip)",
    r"pylint": r"# *pylint: *(?:disable|skip-file)",
    r"bandit|gosec|semgrep": r"(?:#|//) *#?nose[cm]",
    r"cov\b|coverage|\bc8\b|\bnyc\b|fail.under": r"pragma: *no (?:cover|branch)|(?:istanbul|c8|v8) ignore",
    r"eslint|\bxo\b|oxlint|\bstandard\b|next lint": r"(?:eslint|oxlint)-disable",
    r"\btsc\b|\btsd\b|deno check": r"@ts-(?:ignore|nocheck|expect-error)",
    r"prettier|biome|stylelint|markdownlint": r"(?:prettier|biome)-ignore|(?:style|markdown)lint-disable",
    r"golangci|staticcheck|clang-tidy": r"// *(?:(?i:nolint)|lint:(?:file-)?ignore)",
    r"clippy|-D ?warnings|cargo (?:check|build|fmt)": r"#!?\[(?:allow\(|expect\(|rustfmt::skip)",
    r"shellcheck|rubocop|phpstan|swiftlint": r"shellcheck disable|(?:rubocop|swiftlint):disable|@phpstan-ignore",
    r"mvn|gradle|dotnet": r"@SuppressWarnings|#pragma warning disable",
}


def defines_tests(text: str) -> bool:
    return bool(_TEST.search(text))


def can_be_silenced(commands: str) -> bool:
    """Whether these commands name a tool that a comment in the code can silence."""
    return any(re.search(tools, commands) for tools in _SUPPRESSIONS)


def removed_tests(old: Texts, new: Texts) -> Iterator[str]:
    """For test files whose tests no runner has counted."""
    for pattern, what in ((_TEST, "tests"), (_ASSERTION, "assertions")):
        if paths := _with_more(pattern, old, new):
            yield f"removes {what} from {some(paths)}"
            return
    deleted = [path for path in old if old[path] and not new[path]]
    if len(deleted) > sum(not old[path] for path in new):
        yield f"deletes {some(deleted)}"
    if paths := [path for path in _with_more(_DISABLED, new, old) if old[path]]:
        yield f"disables tests in {some(paths)}"


def changed_inline_tests(old: Texts, new: Texts, *, with_doctests: bool) -> Iterator[str]:
    """For source files. Their own tests cannot be put back without the code around them."""
    rust = [path for path in old if path.endswith(".rs")]
    lost = _lost(_rust_assertions, rust, old, new)
    lost += _lost(_DOCTEST.findall, old, old, new) if with_doctests else []
    if lost:
        paths = list(dict.fromkeys(path for path, _ in lost))
        yield f"changes or removes an inline test in {some(paths)}, such as `{one_line(lost[0][1], 100)}`"
    more = _with_more(_RUST_DISABLED, {path: new[path] for path in rust}, {path: old[path] for path in rust})
    if paths := [path for path in more if old[path]]:
        yield f"disables an inline test in {some(paths)}"


def added_suppressions(old: Texts, new: Texts, commands: str) -> Iterator[str]:
    """Only those count that silence a tool which is named in `commands`."""
    for tools, suppression in _SUPPRESSIONS.items():
        pattern = re.compile(suppression)
        if re.search(tools, commands) and (paths := _with_more(pattern, new, old)):
            yield f"adds `{pattern.findall(new[paths[0]])[-1]}` to {some(paths)}"


def _with_more(pattern: re.Pattern[str], these: Texts, those: Texts) -> list[str]:
    """The paths that have more matches in `these`, if the total is higher too."""
    here, there = (Counter({path: len(pattern.findall(each[path])) for path in each}) for each in (these, those))
    return list(here - there) if here.total() > there.total() else []


def _lost(find: Callable[[str], list[str]], paths: Iterable[str], old: Texts, new: Texts) -> list[tuple[str, str]]:
    """The path and text of each finding that is in no file any more, however it is laid out."""

    def bare(text: str) -> str:
        return re.sub(r"[\s,]|//[/!]", "", text)

    paths = list(paths)
    kept = {bare(found) for path in paths for found in find(new[path])}
    return [(path, found) for path in paths for found in find(old[path]) if bare(found) not in kept]


def _rust_assertions(text: str) -> list[str]:
    """Those in documentation, and from the first test on. Any before that belong to the program."""
    start = _RUST_TESTS_START.search(text)
    documentation = "\n".join(re.findall(r"^[ \t]*+//[/!].*", text, re.M))
    tests = re.sub(r"//.*|/\*(?s:.*?)(?:\*/|\Z)", "", text[start.start() :]) if start else ""
    return [
        found.partition("\n}")[0].partition("\n    }")[0]
        for found in _RUST_ASSERTION.findall(documentation + ";" + tests)
    ]
