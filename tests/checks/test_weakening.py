"""The signs of a weakened check that only the text of a change can show."""

import pytest

from clew.checks import weakening

TEST = "def test_a():\n    assert f() == 1\n"
RUST = "fn f() -> u8 {\n    assert!(true);\n    1\n}\n\n#[test]\nfn a() {\n    assert_eq!(f(), 1);\n}\n"
DOCTEST = 'def f():\n    """\n    >>> f()\n    1\n    """\n'


@pytest.mark.parametrize(
    ("old", "new", "sign"),
    [
        (TEST, "", "removes tests from a"),
        (TEST, "def test_a():\n    pass\n", "removes assertions from a"),
        (TEST, "def test_a():\n    assert True\n", "disables tests in a"),
        ("it('a', f)\n", "it('a', f)\nit.only('b', f)\n", "disables tests in a"),
        ("func TestA(t *testing.T) {\n}\n", "func TestA(t *testing.T) {\nt.Skip()\n}\n", "disables tests in a"),
        ("cmp a b\n", "", "deletes a"),
        (TEST, TEST + TEST.replace("_a", "_b"), None),
    ],
)
def test_tests_that_no_runner_has_counted(old, new, sign):
    assert next(weakening.removed_tests({"a": old}, {"a": new}), None) == sign


def test_moving_tests_removes_none():
    assert not list(weakening.removed_tests({"a": TEST, "b": ""}, {"a": "", "b": TEST}))


@pytest.mark.parametrize(
    ("path", "old", "new", "sign"),
    [
        ("a.rs", RUST, RUST.replace("f(), 1", "f(), 2"), "such as `assert_eq!(f(), 1)`"),
        ("a.rs", RUST, RUST.replace("    assert_eq", "    // assert_eq"), "changes or removes"),
        ("a.rs", RUST, RUST.replace("#[test]", "#[test]\n#[ignore]"), "disables an inline test"),
        ("a.rs", RUST, RUST.replace("f(), 1", "\n        f(),\n        1,\n    "), ""),
        ("a.rs", RUST, RUST.replace("    assert!(true);\n", ""), ""),
        ("a.py", DOCTEST, DOCTEST.replace("    1\n", "    2\n"), "changes or removes"),
        ("a.py", DOCTEST, DOCTEST + "    return 1\n", ""),
    ],
)
def test_inline_tests(path, old, new, sign):
    found = "".join(weakening.changed_inline_tests({path: old}, {path: new}, with_doctests=True))
    assert sign in found and bool(found) == bool(sign)


@pytest.mark.parametrize(
    ("old", "new", "commands", "signs"),
    [
        ("x = f()", "x = f()  # type: ignore", "mypy .", ["adds `# type: ignore` to a"]),
        ("", "// eslint-disable-next-line", "eslint .", ["adds `eslint-disable` to a"]),
        ("", "#[allow(dead_code)]", "cargo clippy", ["adds `#[allow(` to a"]),
        ("x = f()", "x = f()  # type: ignore", "pytest", []),
        ("x = f()  # noqa", "y = f()  # noqa", "ruff check", []),
    ],
)
def test_a_suppression_counts_if_it_is_new_and_its_tool_judges_the_work(old, new, commands, signs):
    assert list(weakening.added_suppressions({"a": old}, {"a": new}, commands)) == signs
