import json

import pytest

from clew.memory import Memory

from support.world import FAKE_KEY


def found():
    return [(finding.path, finding.line, finding.kind) for finding in Memory().check()]


@pytest.mark.quick
def test_what_does_not_belong_is_found_by_line(w):
    w.write("MEMORY.md", "# M\n## 2024-01-01\n- a\n## 2024-01-02\n- b\n" + "word " * 1_500)
    w.write("TOOLS.md", f"# T\n\n- key {FAKE_KEY}\n")
    w.write("memory/2024-01-01.md", "# D\n" + "**User:** hi\n**Assistant:** hello\n" * 3)
    w.write("memory/2024-01-02.md", "# D\n\n```js\n" + "let x = 1;\n" * 40 + "```\n")
    ran = w.clew("memory", "check", "--json").exits(3)
    assert FAKE_KEY[:20] not in ran.text
    assert [f"{f['path']}:{f['line']} {f['kind']}" for f in json.loads(ran.out)] == [
        *("MEMORY.md:1 cap", "MEMORY.md:2 log", "TOOLS.md:3 secret"),
        *("memory/2024-01-01.md:2 transcript", "memory/2024-01-02.md:3 code"),
    ]


def test_paths_and_commands_that_are_gone(inside):
    notes = "# M\n- `old/auth.py:12`\n- See src/never.py\n- `npm run e2e`\n- `setup.cfg`\n\n```sh\nmake docs\n```\n"
    files = {"old/auth.py": "", "src/a.py": "", "setup.cfg": "", "Makefile": "all:\n", "package.json": '{"name": "x"}'}
    inside.setup("", files={"MEMORY.md": notes, **files})
    inside.sh("git rm -q old/auth.py setup.cfg; git commit -qm gone")
    assert [item[1:] for item in found()] == [(2, "path"), (3, "path"), (4, "command"), (5, "path"), (8, "command")]


def test_what_only_looks_like_a_lost_path_is_left_alone(inside):
    notes = (
        "# M\n- Branch `feature/login`, type `application/json`, `Node.js`, `os.path`, https://a.io/src/b.html\n"
        "- `src/*.py`, `src/<name>.py`, `/etc/hosts`, `~/src/a.txt`, `util/deep.py`, `src/bundle.js`\n"
        "- We removed `src/legacy.py`\n- `cd web && npm run dev`, `make test`, `npm run build`\n"
        "```\n" + "├── src/\n" * 40 + "```\n## Next steps\n- `src/soon.py`\n## Blockers\n- 2020-01-01: None\n"
    )
    files = {"src/util/deep.py": "", "util/x": "", ".gitignore": "bundle.js\n", "Makefile": "lint test: all\n"}
    inside.setup("", files={"MEMORY.md": notes, "memory/2020-01-01.md": "- `src/then.py`\n", **files})
    assert found() == []


def test_a_cited_file_that_changed_until_the_entry_is_confirmed(inside):
    inside.setup("", files={"MEMORY.md": "# M\n- `a/b.py` holds the limit\n- Run `python a/b.py`\n", "a/b.py": "1\n"})
    inside.sh("echo 2 > a/b.py; git commit -qam change")
    assert found() == [("MEMORY.md", 2, "changed")]
    inside.sh("sed -i.old 's/the limit/the new limit/' MEMORY.md")
    assert found() == []


def test_a_blocker_is_as_old_as_its_date_or_its_commit(inside):
    inside.write("MEMORY.md", "# M\n## Blockers\n- undated\n## Resolved blockers\n- lifted\n")
    inside.sh("git add -A; git commit -qm old --date 2020-01-01T12:00")
    Memory().add("blocker", "fresh")
    assert found() == [("MEMORY.md", 3, "blocker")]


def test_an_index_out_of_step(inside):
    Memory().init("index")
    inside.sh("rm memory/decisions.md; mkdir sessions; echo x | tee memory/vendors.md > sessions/2024-01-01.md")
    assert sorted(finding.message for finding in Memory().check()) == [
        "does not list memory/vendors.md",
        "does not list sessions/2024-01-01.md",
        "lists decisions.md, which does not exist",
    ]


def test_why_names_the_iteration_that_taught_an_entry(inside):
    Memory().add("lesson", "Retry *only* on 503")
    assert "not committed" in inside.clew("memory", "why", "retry only").exits(0).out
    inside.sh("git add -A; git commit -qm Port -m $'Clew-Plan: plans/x.md\\nClew-Iteration: 7\\nClew-Action: 2.1'")
    commit = inside.sh("git log -1 --format=%h")
    Memory().resolve("503")
    inside.sh("git add -A; git commit -qm later")
    (origin,) = Memory().why("retry only")
    assert (origin.commit, origin.plan, origin.iteration, origin.action) == (commit, "plans/x.md", "7", "2.1")
    inside.clew("memory", "why", "never said").exits(2)


def test_a_line_that_only_supposes_is_still_held_to_what_git_once_had(inside):
    notes = "# M\n- If login fails, read `src/auth.py`\n- The job writes `src/report.txt`\n"
    inside.setup("", files={"MEMORY.md": notes, "src/auth.py": "x\n"})
    inside.sh("git mv src/auth.py src/login.py; git commit -qm move")
    assert found() == [("MEMORY.md", 2, "path")]


def test_memory_that_git_ignores_is_checked_by_its_dates(inside):
    notes = "# M\n- 2020-06-01: `a/b.py` is old\n- 2022-06-01: `a/b.py` is new\n- `a/b.py` is undated\n"
    inside.write("MEMORY.md", notes)
    inside.write(".gitignore", "MEMORY.md\n")
    for year in (2020, 2021):
        inside.write("a/b.py", f"{year}\n")
        inside.sh(f"git add -A; GIT_COMMITTER_DATE={year}-01-01T12:00 git commit -qm {year}")
    assert found() == [("MEMORY.md", 2, "changed")]


def test_why_is_not_misled_by_an_older_entry_with_the_same_words(inside):
    for subject, text in (
        ("first", "Use Redis (v7+) for [queues] and more"),
        ("second", "Use Redis (v7+) for [queues]"),
    ):
        Memory().add("decision", text)
        inside.sh(f"git add -A; git commit -qm {subject}")
    assert [origin.subject for origin in Memory().why("Redis")] == ["first", "second"]
    Memory().add("decision", "Use Redis")
    assert Memory().why("Redis")[-1].commit is None
