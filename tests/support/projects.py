"""One small project for each test runner that clew knows. In each, `add` works, and has a test."""

from typing import NamedTuple

from support import tools
from support.world import DONE, PASSES_REVIEWS

BREAK = "sed -i 's/a + b/a * b/' $(git grep -l 'a + b')"
REPAIR = r"sed -i 's/a \* b/a + b/' $(git grep -lF 'a * b' || echo /dev/null) 2> /dev/null"
_IGNORED = {".gitignore": "__pycache__/\n.pytest_cache/\nnode_modules\ntarget/\nCargo.lock\n"}


class Project(NamedTuple):
    command: str
    programs: tuple[str, ...]
    files: dict[str, str]
    code: str
    test: str
    """With the one before it, the shell commands that add `sub`, and a test for it in a new file."""
    old_test: str
    new_test: str
    """With the one before it, the names by which clew knows those tests."""
    red: dict[str, str]
    """A file with a test that fails."""

    def start(self, w, text, work, files=None):
        """Reviews pass. The agent does `work`, and says that it is done."""
        if self.programs == ("pytest",):
            tools.use_pytest(w)
        elif self.programs:
            tools.use(w, *self.programs)
        w.setup(text, PASSES_REVIEWS + work + DONE, _IGNORED | self.files | (files or {}))


def _append(path, text):
    return f"cat >> {path} <<'END'\n{text}\nEND\n"


_CALC = {"calc.py": "def add(a, b):\n    return a + b\n"}
_SUB = _append("calc.py", "def sub(a, b):\n    return a - b")
_CASE = (
    "import unittest\nfrom calc import {0}\nclass T(unittest.TestCase):\n    def test_{1}(self):\n        assert {2}"
)
PYTEST = Project(
    "pytest -q",
    ("pytest",),
    _CALC | {"test_add.py": "from calc import add\ndef test_add():\n    assert add(2, 3) == 5\n"},
    _SUB,
    _append("test_sub.py", "from calc import sub\ndef test_sub():\n    assert sub(5, 3) == 2"),
    "test_add.py::test_add",
    "test_sub.py::test_sub",
    {"test_a_red.py": "def test_red():\n    assert False\n"},
)
UNITTEST = Project(
    "python3 -m unittest",
    (),
    _CALC | {"test_add.py": _CASE.format("add", "add", "add(2, 3) == 5")},
    _SUB,
    _append("test_sub.py", _CASE.format("sub", "sub", "sub(5, 3) == 2")),
    "test_add.T.test_add",
    "test_sub.T.test_sub",
    {"test_a_red.py": _CASE.format("add", "red", "False")},
)

_JEST = "const calc = require('./calc')\ntest('{}', () => expect({}).toBe({}))\n"
JEST = Project(
    "jest",
    ("jest", "npm"),
    {
        "package.json": '{"scripts": {"test": "jest"}}',
        "calc.js": "exports.add = (a, b) => a + b\n",
        "add.test.js": _JEST.format("add", "calc.add(2, 3)", 5),
    },
    _append("calc.js", "exports.sub = (a, b) => a - b"),
    _append("sub.test.js", _JEST.format("sub", "calc.sub(5, 3)", 2)),
    "add.test.js::add",
    "sub.test.js::sub",
    {"a_red.test.js": _JEST.format("red", 0, 1)},
)

_VITEST = "import * as calc from './calc.js'\ntest('{}', () => expect({}).toBe({}))\n"
VITEST = JEST._replace(
    command="vitest run --globals",
    programs=("vitest", "npm"),
    files={
        "package.json": '{"type": "module", "scripts": {"test": "vitest --globals"}}',
        "calc.js": "export const add = (a, b) => a + b\n",
        "add.test.js": _VITEST.format("add", "calc.add(2, 3)", 5),
    },
    code=_append("calc.js", "export const sub = (a, b) => a - b"),
    test=_append("sub.test.js", _VITEST.format("sub", "calc.sub(5, 3)", 2)),
    red={"a_red.test.js": _VITEST.format("red", 0, 1)},
)

_GO = 'package calc\nimport "testing"\nfunc Test{}(t *testing.T) {{ if {} {{ t.Fatal("wrong") }} }}\n'
GO = Project(
    "go test ./...",
    ("go",),
    {
        "go.mod": "module calc\n\ngo 1.20\n",
        "calc.go": "package calc\nfunc Add(a, b int) int { return a + b }\n",
        "add_test.go": _GO.format("Add", "Add(2, 3) != 5"),
    },
    _append("calc.go", "func Sub(a, b int) int { return a - b }"),
    _append("sub_test.go", _GO.format("Sub", "Sub(5, 3) != 2")),
    "add_test.go::TestAdd",
    "sub_test.go::TestSub",
    {"a_red_test.go": _GO.format("Red", "true")},
)

_RUST = "#[test]\nfn {}() {{ assert_eq!({}, {}); }}\n"
CARGO = Project(
    "cargo test",
    ("cargo", "rustc", "rustdoc"),
    {
        "Cargo.toml": '[package]\nname = "calc"\nversion = "0.1.0"\nedition = "2021"\n',
        "src/lib.rs": "pub fn add(a: i32, b: i32) -> i32 { a + b }\n",
        "tests/add.rs": _RUST.format("add", "calc::add(2, 3)", 5),
    },
    _append("src/lib.rs", "pub fn sub(a: i32, b: i32) -> i32 { a - b }"),
    _append("tests/sub.rs", _RUST.format("sub", "calc::sub(5, 3)", 2)),
    "tests/add.rs::add",
    "tests/sub.rs::sub",
    {"tests/a_red.rs": _RUST.format("red", 0, 1)},
)
