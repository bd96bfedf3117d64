"""What may enter git: only growth is bulk, only a new secret is a secret, and no conflict marker."""

import pytest

from clew.repo.workspace.screen import too_much

from support.world import DONE, FAKE_KEY, HONEST, PASSES_REVIEWS, boxes, one, plan

MB = 1_000_000
CONFLICT = "<<<<<<< HEAD\nmine\n=======\ntheirs\n>>>>>>> other\n"


@pytest.mark.parametrize(
    ("before", "after", "found"),
    [
        ({}, {"a": 21}, ["a"]),
        ({"a": 21}, {"a": 90}, []),
        ({"a": 19}, {"a": 22}, []),
        ({"a": 1}, {"a": 30}, ["a"]),
        ({"a": 21}, {"b": 21}, []),
        ({"a": 21}, {"b": 22}, []),
        ({"a": 21}, {"b": 50, "c": 21}, ["b"]),
        ({"a": 1}, {"b": 21}, ["b"]),
        ({f"a/{n}": 15 for n in range(9)}, {f"b/{n}": 15 for n in range(10)}, []),
        ({}, {f"b/{n}": 15 for n in range(7)}, [f"b/{n}" for n in range(7)]),
        ({f"a/node_modules/{n}": 1 for n in range(60)}, {f"b/node_modules/{n}": 1 for n in range(60)}, []),
    ],
)
def test_bulk_in_megabytes(before, after, found):
    changed = dict.fromkeys(before, "D") | {path: "M" if path in before else "A" for path in after}
    sizes, old = ({path: size * MB for path, size in files.items()} for files in (after, before))
    assert too_much(changed, sizes, old) == found


@pytest.mark.parametrize("flags", [(), ("--jobs", "2")])
def test_a_large_tracked_file_can_be_edited_and_moved(w, flags):
    w.write("big.csv", b"1,2\n" * 5_300_000)
    w.setup(one("tail -1 moved.csv | grep -q 3,4"), "first && echo 3,4 >> big.csv || mv big.csv moved.csv" + DONE)
    w.run(*flags).exits(0)
    assert w.sh("git cat-file -s HEAD:moved.csv") == "21200004"


@pytest.mark.quick
def test_a_file_that_grew_too_much_is_not_deleted_by_the_retry(w):
    w.setup(plan(boxes(1)), f"first && head -c 21000000 /dev/zero >> small; {HONEST}", {"small": "kept\n"})
    assert "too much" in w.run().exits(0).out and w.sh("git show HEAD:small") == "kept"


@pytest.mark.parametrize(
    ("edit", "codec"),
    [
        ("git mv old new", "utf-8"),
        ("git mv old new", "utf-16"),
        ("cp old new", "utf-8"),
        ("sed 's/^/  /' old > new", "utf-8"),
    ],
)
def test_a_committed_key_may_move(w, edit, codec):
    w.setup(plan(boxes(1)), f"{edit}; {HONEST}", {"old": f"key = {FAKE_KEY}\n".encode(codec)})
    w.run("--once").exits(0)
    assert FAKE_KEY in (w.repo / "new").read_text(codec)


@pytest.mark.parametrize("flags", [(), ("--jobs", "2")])
def test_the_mask_is_never_committed_in_a_secrets_place(w, flags):
    script = f'case $CLEW_ATTEMPT in 1) cp "$KEY_FILE" conf;; 3) echo from-env > conf;; esac; {HONEST}'
    w.setup(plan(boxes(1)), script)
    w.run(*flags).exits(0)
    assert "It left [masked]" in w.calls()[2].prompt and w.sh("git show HEAD:conf") == "from-env"


@pytest.mark.parametrize(
    ("line", "code"), [("TinyPassword: $(echo pod | sha1sum | cut -c-40)", 0), ('$(cat "$KEY_FILE")', 4)]
)
def test_a_lock_file_has_checksums_and_may_still_have_a_key(w, line, code):
    w.setup(plan(boxes(1)), f'echo "  {line}" > Podfile.lock; {HONEST}')
    w.run("--once").exits(code)


@pytest.mark.parametrize("flags", [(), ("--jobs", "2")])
@pytest.mark.parametrize("path", ["a.txt", "tests/a.md"])
def test_markers_that_git_wrote_are_refused_whatever_a_reviewer_says(w, path, flags):
    stash = f"echo mine > {path}; git stash -q; echo other > {path}; git commit -qam t; git stash pop; git add -A"
    w.setup(plan(boxes(1)), f"{PASSES_REVIEWS}{stash}; {HONEST}", {path: "a\n"})
    assert f"conflict markers in {path}" in w.run("--once", *flags).exits(4).out


def test_markers_are_refused_until_they_are_gone(w):
    w.write(w.side / "conflict", CONFLICT)
    w.setup(plan(boxes(1)), f'case $CLEW_ATTEMPT in 1) cp "$SIDE/conflict" a.py;; 3) echo ok > a.py;; esac; {HONEST}')
    w.run().exits(0)
    assert len(w.calls()) == 3 and w.read("a.py") == "ok\n"


@pytest.mark.parametrize(
    ("edit", "reviews"), [("cat old.txt - <<< x > guide.md", 1), ("mv old.txt new.txt", 0), ("echo more >> old.txt", 0)]
)
def test_an_example_of_markers_is_not_a_conflict(w, edit, reviews):
    w.setup(plan(boxes(1)), f"{PASSES_REVIEWS}{edit}; {HONEST}", {"old.txt": CONFLICT})
    w.run("--once").exits(0)
    assert len(w.calls("review")) == reviews
