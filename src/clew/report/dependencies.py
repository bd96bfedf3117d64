"""The names of the packages that a manifest asks for. Lock files are not read, since they list indirect ones too."""

import json
import re
import tomllib
from collections.abc import Iterator
from posixpath import basename
from typing import Any

from clew.base import filetypes

_REQUIREMENT = re.compile(r"\s*([A-Za-z0-9][\w.-]*)\s*(?:$|[\[<>=!~;@(#\\])")
_LISTS_PACKAGES = re.compile(r"(?i).*dependencies|dependency-groups|require(?:-dev)?|(?:dev-)?packages|imports")
_BY_PATTERN = {
    r"go\.mod": r"(?m)^(?:require)?[ \t]+(\S+\.\S+) v\S+[ \t]*\r?$",
    r"Gemfile|Podfile|.+\.gemspec": r"(?m)^[ \t]*(?:gem|pod|\w+\.add_\w*dependency)[ (]+[\"']([^\"']+)",
    r"pom\.xml": r"<dependency>\s*(?:<groupId>[^<]*</groupId>\s*)?<artifactId>([^<]+)",
    r".+\.gradle(?:\.kts)?": r"(?m)^[ \t]*\w*(?:[iI]mplementation|api|Only)[ (]+[\"']([^\"':]+:[^\"':]+)",
    r".+\.[cf]sproj": r"<PackageReference\s+Include=\"([^\"]+)",
    r"mix\.exs": r"\{:(\w+),\s*(?:\"[~>=<\d]|git|path)",
}


def named_in(path: str, text: str) -> set[str] | None:
    """None if the file is not a manifest that clew can read."""
    name = basename(path)
    if filetypes.is_lock_file(path) or not filetypes.names_dependencies(path):
        return None
    for names, pattern in _BY_PATTERN.items():
        if re.fullmatch(names, name):
            return set(re.findall(pattern, text))
    if name.endswith((".txt", ".in")):
        return set(_requirements(text.splitlines()))
    if not (name.endswith((".toml", ".json")) or name == "Pipfile"):
        return None
    try:
        return set(_in_table(json.loads(text or "{}") if name.endswith(".json") else tomllib.loads(text)))
    except (ValueError, RecursionError):
        return None


def _in_table(table: Any) -> Iterator[str]:
    for key, value in table.items() if isinstance(table, dict) else ():
        if not _LISTS_PACKAGES.fullmatch(key) or (key == "packages" and isinstance(value, list)):
            yield from _in_table(value)
        elif isinstance(value, list):
            yield from _requirements(value)
        elif isinstance(value, dict):
            for name, inner in value.items():  # Python's extras and groups are lists, under names of their own.
                is_group = isinstance(inner, list) and any(isinstance(each, str) for each in inner)
                yield from _requirements(inner) if is_group else [name]


def _requirements(lines: list[Any]) -> Iterator[str]:
    found = (_REQUIREMENT.match(line) for line in lines if isinstance(line, str))
    return (re.sub(r"[_.]", "-", match[1].lower()) for match in found if match)
