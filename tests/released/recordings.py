"""Reading, writing and comparing what is recorded. Today's clew may add to a release, and may take nothing away."""

import json
from pathlib import Path

import pytest

FOLDER = Path(__file__).with_name("recorded")
each_release = pytest.mark.parametrize("release", sorted(FOLDER.glob("*/")), ids=lambda folder: folder.name)

# Programs branch on the text under these keys. Any other text is for people, and its wording may improve.
_WORDS = {"event", "signal", "result", "evidence", "state", "status", "kind", "stage", "role", "arm", "agent"}
_WORDS |= {"id", "action", "parent", "plan", "path", "paths", "keywords", "name", "branch", "workstreams"}
# The numbers under a key with one of these in it depend on the clock, or on the length of what clew writes.
_MEASURES = ("time", "seconds", "bytes", "line", "score", "until", "started", "ended")
_WIDTH = 160


def outline(value, key=""):
    """The value, with its type in place of whatever may differ between two sound runs."""
    if isinstance(value, dict):
        inherited = key if any(measure in key for measure in _MEASURES) else ""
        return {name: outline(item, inherited or name) for name, item in value.items()}
    if isinstance(value, list):
        return [outline(item, key) for item in value]
    if isinstance(value, str):
        return value if key in _WORDS and " " not in value else "<text>"
    if type(value) in (int, float) and any(measure in key for measure in _MEASURES):
        return "<number>"
    return value


def losses(then, now, where=""):
    """A sentence for each thing that the release had, and that is now gone or different."""
    if isinstance(then, dict) and isinstance(now, dict):
        for key, value in then.items():
            if key not in now:
                yield f"{where}/{key} is gone"
            elif key in ("events", "choices", "accepts", "enum") and isinstance(value, list):
                yield from _losses_in_order(value, now[key], f"{where}/{key}")
            else:
                yield from losses(value, now[key], f"{where}/{key}")
    elif isinstance(then, list) and isinstance(now, list) and len(then) == len(now):
        for number, pair in enumerate(zip(then, now, strict=True)):
            yield from losses(*pair, f"{where}/{number}")
    elif then != now or type(then) is not type(now):
        yield f"{where} was {then!r}, and is {now!r}"


def _losses_in_order(then, now, where):
    """For the lists that may gain items anywhere."""
    rest = list(now)
    for number, item in enumerate(then):
        found = next((at for at, other in enumerate(rest) if not any(losses(item, other))), None)
        if found is None:
            yield f"{where}/{number} was {item!r}, and nothing like it follows; next come {rest[:2]!r}"
            return
        del rest[: found + 1]


def assert_kept(path, now):
    lost = list(losses(read(path), now))
    assert not lost, f"Compared with {path.relative_to(FOLDER)}:\n" + "\n".join(lost)


def read(path):
    return json.loads(path.read_text())


def write(path, value):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(_folded(value, "") + "\n")


def _folded(value, indent):
    """JSON with each small thing on one line, so that a recording can be read in a review."""
    line, inner = json.dumps(value), indent + "  "
    if len(line) <= _WIDTH or not isinstance(value, dict | list):
        return line
    if isinstance(value, list):
        return "[\n" + ",\n".join(inner + _folded(item, inner) for item in value) + f"\n{indent}]"
    items = (f"{inner}{json.dumps(key)}: {_folded(item, inner)}" for key, item in value.items())
    return "{\n" + ",\n".join(items) + f"\n{indent}}}"
