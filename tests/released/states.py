"""Repositories as a release leaves them: how each is made, saved as text, and brought back."""

import json
import os
import subprocess
import zlib

from released import jobs, recordings

from support.world import alive, boxes, plan, until


def half_finished(w):
    jobs.half_finish(w).exits(4)
    w.clew("audit", "--agent", "claude").exits(0)


def loop(w):
    jobs.begin_loop(w)
    w.clew("tell", "--plan", "PROMPT.md", "Remember the NOTE-MARK").exits(0)


def handed_out(w):
    jobs.begin(w, plan(boxes(2)))
    w.run("--once").exits(4)
    w.clew("next").exits(0)
    w.write("out/t2", "ok\n")


def crashed(w):
    jobs.begin_hanging(w)
    w.write("mine.local", "IGNORED-MARK\n")
    _kill(w, _hanging_run(w))


def queued(w):
    """One message of each kind waits for a boundary that the run never reaches."""
    jobs.begin_hanging(w, "- [ ] Create out/t3\n  - Approval: required\n")
    runner = _hanging_run(w)
    w.env["EDITOR"] = "sed -i s/OBJECTIVE-MARK/EDIT-MARK/"
    for words in (
        ("tell", "Remember the NOTE-MARK"),
        ("tell", "--action", "1.3", "Only the ACTION-MARK"),
        ("approve", "1.3"),
        ("edit",),
        ("undo", "1"),
        ("rules", "add", "Mind the RULE-MARK.", "--name", "mind"),
        ("memory", "add", "--kind", "fact", "There is a FACT-MARK"),
    ):
        w.clew(*words).exits(0)
    _kill(w, runner)


def _hanging_run(w):
    runner = w.start()
    assert until(w.pids), w.output()
    return runner


def _kill(w, runner):
    runner.kill()
    runner.wait()
    assert until(lambda: not any(map(alive, w.pids())))


STATES = (half_finished, loop, handed_out, crashed, queued)


def readings(w):
    """What the commands that change nothing say of a plan. Every value counts here, since all come from the files."""
    lines = ("status", "report", "rules", "insights")
    return {line: _facts(json.loads(w.clew(line, "--json").exits(0).out)) for line in lines}


def _facts(value):
    """With only the type of the sentences that clew makes up as it prints, whose wording may improve."""
    if isinstance(value, dict):
        prose = ("reason", "risks", "question", "command")
        return {key: recordings.outline(item) if key in prose else _facts(item) for key, item in value.items()}
    return [_facts(item) for item in value] if isinstance(value, list) else value


def save(w, folder):
    """The history goes in a `git fast-export` stream, which keeps the hashes, and all that git lacks in JSON."""
    folder.mkdir(parents=True)
    (folder / "history.fast-export").write_bytes(_git(w, "fast-export", "--all"))
    paths = (_git(w, "ls-files", "--others") + _git(w, "diff", "--name-only", "HEAD")).decode().splitlines()
    paths += [path for path in (".git/CLEW_IN_FLIGHT", ".git/info/exclude") if (w.repo / path).exists()]
    paths += [str(path.relative_to(w.repo)) for path in (w.repo / ".git/clew").rglob("*") if path.is_file()]
    files, indexes = {}, {}
    for path in sorted([*paths, ".git/index"]):
        content = (w.repo / path).read_bytes()
        if content.startswith(b"DIRC"):
            indexes[path] = _git(w, "ls-files", "--stage", index=path).decode().splitlines()
        elif content.startswith(b"SQLite"):
            continue  # The search index is a cache, which clew builds again from the memory.
        else:
            text = content.decode().replace(str(w.repo), "{REPO}").replace(str(w.side), "{SIDE}")
            files[path.replace(_lock(w), "{LOCK}")] = text.splitlines(keepends=True)
    recordings.write(folder / "files.json", {"files": files, "indexes": indexes})


def restore(w, folder):
    _git(w, "fast-import", "--quiet", stdin=(folder / "history.fast-export").read_bytes())
    _git(w, "reset", "--quiet", "--hard")
    saved = recordings.read(folder / "files.json")
    for path, lines in saved["files"].items():
        text = "".join(lines).replace("{REPO}", str(w.repo)).replace("{SIDE}", str(w.side))
        w.write(path.replace("{LOCK}", _lock(w)), text)
        if not path.startswith(".git/"):  # An index may name this content, which no commit has.
            _git(w, "hash-object", "-w", path)
    for path, entries in saved["indexes"].items():
        (w.repo / path).unlink(missing_ok=True)
        _git(w, "update-index", "--index-info", index=path, stdin="\n".join([*entries, ""]).encode())
    # The lock's time says when the last run ended. A file that is newer than that would pass for a person's.
    for lock in (w.repo / ".git/clew").glob("lock-*"):
        lock.touch()
    jobs.cast(w)


def _lock(w):
    """The lock is named after the work tree's path, which differs in every test."""
    return f"lock-{zlib.crc32(os.fsencode(w.repo)):08x}"


def _git(w, *arguments, index=None, stdin=b""):
    env = w.env | ({"GIT_INDEX_FILE": str(w.repo / index)} if index else {})
    return subprocess.run(["git", *arguments], cwd=w.repo, env=env, input=stdin, capture_output=True, check=True).stdout
