"""JSON and YAML as plain data. Numbers stay as they were written, since the id `1.10` is not `1.1`."""

import json
import re
import shlex
from collections import Counter
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from clew.base.errors import ClewError
from clew.base.files import decode, read_bytes
from clew.plan.document import MAX_BYTES

_MAX_DEPTH = 40
_REPEATED = "Keep one of them: only the last would count."


def load(path: Path) -> Any:
    if path.is_file() and path.stat().st_size > 2 * MAX_BYTES:
        raise ClewError(f"{path} is too large to become one plan.", "Split it into several files.")
    text, suffix = decode(read_bytes(path), str(path))[0], path.suffix.lower()
    if not text.strip():
        raise ClewError(f"{path} is empty, so there are no tasks in it.")
    if suffix in (".md", ".markdown"):
        raise ClewError(
            f"{path} is markdown, which needs no import.", f"Run it as it is: clew run {shlex.quote(str(path))}"
        )
    is_json = suffix == ".json" or (suffix not in (".yaml", ".yml") and text.lstrip()[:1] in ("{", "["))
    try:
        data = _json(text, path) if is_json else _yaml(text, path)
    except RecursionError:
        raise ClewError(f"{path} is nested too deeply to be a list of tasks.") from None
    _check_size(data, path)
    return data


def _json(text: str, path: Path) -> Any:
    def mapping(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
        if key := _repeated(key for key, _ in pairs):
            raise ClewError(f"{path}: one object has the key `{key}` twice.", _REPEATED)
        return dict(pairs)

    try:
        return json.loads(
            text, parse_int=str, parse_float=str, parse_constant=str, object_pairs_hook=mapping, strict=False
        )
    except json.JSONDecodeError as error:
        line = len(re.findall(r"\r\n?|\n", text[: error.pos])) + 1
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
        raise ClewError(f"{path}:{line}: this is not valid YAML ({cause}).", fix) from None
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
