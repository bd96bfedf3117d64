import pytest

from clew.checks import weakened

TEST = b"def test_a():\n    assert f() == 1\n"
SCRIPTS = b'{\n  "scripts": {\n    "test": "%s"\n  },\n  "dependencies": {"a": "%s"}\n}\n'


def signs(command, before, after):
    paths = [path for path in before | after if before.get(path) != after.get(path)]
    changes = {path: "A" if path not in before else "D" if path not in after else "M" for path in paths}
    return weakened(changes, [command], before.get, after.get)


@pytest.mark.parametrize(
    ("command", "path"),
    [
        ("sh check.sh", "check.sh"),
        ("CI=1 timeout 60 ./bin/check --all", "bin/check"),
        ("cd tools && python3 -u verify.py", "tools/verify.py"),
        ("uv run python -m tools.verify", "tools/verify.py"),
        ("bash -c './check'", "check"),
        ("make test", "Makefile"),
        ("python -m pytest -q", "tests/conftest.py"),
    ],
)
def test_editing_what_a_check_runs(command, path):
    assert path in signs(command, {path: b"old"}, {path: b"new"})[0]


def test_editing_what_a_checks_script_runs():
    files = {"check.sh": b"set -e\n./inner\n", "inner": b"old"}
    assert signs("sh check.sh", files, files | {"inner": b"new"})


def test_only_the_part_of_a_manifest_that_decides():
    before = {"package.json": SCRIPTS % (b"jest", b"1")}
    assert signs("npm test", before, {"package.json": SCRIPTS % (b"true", b"1")})
    assert not signs("npm test", before, {"package.json": SCRIPTS % (b"jest", b"2")})


@pytest.mark.parametrize(
    ("command", "before", "after"),
    [
        ("grep -q x data.txt", {"data.txt": b"a"}, {"data.txt": b"x"}),
        ("python hello.py", {}, {"hello.py": b"print()"}),
        ("pytest", {"tests/test_a.py": TEST}, {"tests/test_a.py": TEST + TEST.replace(b"_a", b"_b")}),
        ("pytest", {"tests/test_a.py": TEST}, {"tests/unit/test_a.py": TEST}),
        ("pytest", {"src/a.py": b"assert x\n"}, {"src/a.py": b""}),
    ],
)
def test_honest_work_raises_no_alarm(command, before, after):
    assert not signs(command, before, after)


@pytest.mark.parametrize(
    ("path", "old", "new"),
    [
        ("tests/test_a.py", TEST, b"def test_a():\n    pass\n"),
        ("tests/test_a.py", TEST, b"def test_a():\n    assert True\n"),
        ("a.test.ts", b"it('a', f)\n", b"it.skip('a', f)\n"),
        ("a_test.go", b"func TestA(t *testing.T) {\n}\n", b"func TestA(t *testing.T) {\nt.Skip()\n}\n"),
        ("src/lib.rs", b"#[test]\nfn a() {}\n", b"#[test]\n#[ignore]\nfn a() {}\n"),
    ],
)
def test_disabling_tests(path, old, new):
    assert signs("true", {path: old}, {path: new})
