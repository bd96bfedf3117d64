"""JSON, JSON Lines and YAML as plain data. Numbers stay as written, since the id `1.10` is not `1.1`."""

import json
import re
from collections import Counter
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from clew.authoring.importing.model import draft_instead
from clew.base.errors import ClewError
from clew.base.files import decode, read_bytes
from clew.base.text import split_lines
from clew.plan.document import MAX_BYTES

_MAX_DEPTH = 40
_OBJECTS_ON_TWO_LINES = re.compile(r"\s*\{[^\r\n]*\}[ \t]*[\r\n]\s*\{")
_REPEATED = "Keep one of them: only the last would count."


def read_text(path: Path) -> str:
    if path.is_file() and path.stat().st_size > 2 * MAX_BYTES:
        raise ClewError(f"{path} is too large to become one plan.", "Split it into several files.")
    text = decode(read_bytes(path), str(path))[0]
    if not text.strip():
        raise ClewError(f"{path} is empty, so there are no tasks in it.")
    return text


def parse(text: str, path: Path, suffix: str = "") -> Any:
    """`suffix` says which format it is, where the file's own does not."""
    suffix = suffix or path.suffix.lower()
    is_json = suffix == ".json" or (suffix not in (".yaml", ".yml") and text.lstrip()[:1] in ("{", "["))
    try:
        if suffix in (".jsonl", ".ndjson") or (is_json and _OBJECTS_ON_TWO_LINES.match(text)):
            lines = enumerate(split_lines(text), 1)
            data = [_json(line.strip(), path, number) for number, line in lines if line.strip()]
        else:
            data = _json(text, path) if is_json else _yaml(text, path)
    except RecursionError:
        raise ClewError(f"{path} is nested too deeply to be a list of tasks.") from None
    _check_size(data, path)
    return data


def _json(text: str, path: Path, first_line: int = 1) -> Any:
    def mapping(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
        if key := _repeated(key for key, _ in pairs):
            raise ClewError(f"{path}: one object has the key `{key}` twice.", _REPEATED)
        return dict(pairs)

    try:
        return json.loads(
            text, parse_int=str, parse_float=str, parse_constant=str, object_pairs_hook=mapping, strict=False
        )
    except json.JSONDecodeError as error:
        line = len(re.findall(r"\r\n?|\n", text[: error.pos])) + first_line
        if text.startswith("<<<<<<<", error.pos):
            raise ClewError(f"{path}:{line}: this file has an unresolved merge conflict.", "Resolve it.") from None
        fix = "Fix it there. JSON allows no comments, and no comma before `]` or `}`."
        raise ClewError(f"{path}:{line}: this is not valid JSON ({error.msg}).", fix) from None


def _yaml(text: str, path: Path) -> Any:
    import yaml

    class Loader(yaml.SafeLoader):
        def compose_mapping_node(self, anchor: Any) -> yaml.MappingNode:
            node = super().compose_mapping_node(anchor)
            if key := _repeated(key.value for key, _ in node.value if isinstance(key.value, str)):
                raise ClewError(f"{path}:{node.start_mark.line + 1}: this entry has the key `{key}` twice.", _REPEATED)
            return node

        def flatten_mapping(self, node: yaml.MappingNode) -> None:
            super().flatten_mapping(node)
            node.value = list({id(key): (key, value) for key, value in node.value}.values())  # Merges of merges double.

        def construct_yaml_set(self, node: Any) -> Any:
            return list(self.construct_mapping(node))  # A Python set would be written in another order each time.

    Loader.add_constructor("tag:yaml.org,2002:set", Loader.construct_yaml_set)
    Loader.yaml_implicit_resolvers = {
        first: [(tag, pattern) for tag, pattern in resolvers if tag.endswith((":null", ":merge"))]
        for first, resolvers in yaml.SafeLoader.yaml_implicit_resolvers.items()
    }
    try:
        return yaml.load(text, Loader)
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line + 1 if error.problem_mark else 1
        fix = "Indent with spaces, not tabs." if "'\\t'" in str(error.problem) else "Fix it there."
        cause = " ".join(filter(None, (error.context, error.problem)))
        is_prose = path.suffix.lower() in (".txt", ".rst", ".org", ".csv")
        raise ClewError(
            f"{path}:{line}: this is not valid YAML ({cause}).", draft_instead(path) if is_prose else fix
        ) from None
    except (yaml.YAMLError, ValueError, KeyError, AttributeError) as error:  # The last three: a value under a `!!tag`.
        raise ClewError(f"{path}: this is not valid YAML ({str(error).splitlines()[0]}).") from None


def _repeated(keys: Iterable[str]) -> str | None:
    return next((key for key, times in Counter(keys).items() if times > 1), None)


def _check_size(data: Any, path: Path) -> None:
    """Refuse data that is too large or too deep. With aliases, a short YAML file can expand without end."""
    waiting, left = [(data, 0)], 2 * MAX_BYTES
    while waiting:
        value, depth = waiting.pop()
        inner = [*value.values()] if isinstance(value, dict) else value if isinstance(value, list | tuple) else ()
        left -= len(value) if isinstance(value, str) else 8 * len(inner)
        if left < 0 or depth > _MAX_DEPTH:
            raise ClewError(f"{path} is too large or too deeply nested to become one plan.")
        waiting += [(each, depth + 1) for each in inner]
