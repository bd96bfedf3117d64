"""Changing a settings file by splicing its text, so that its comments, order and spacing stay as they were."""

import json
import re
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from clew.base.errors import ClewError

_TOKEN = re.compile(r'\s+|//[^\n]*|/\*.*?\*/|("(?:[^"\\]|\\.)*"|[{}\[\],:]|[^\s{}\[\],:"/]+|.)', re.S)


class _Node(NamedTuple):
    """One JSON value and its place in the text. `opens` is where the value itself starts."""

    key: str | None
    start: int
    """Where its key starts, if it has one."""
    opens: int
    end: int
    value: Any
    children: list["_Node"]


class JsonSettings:
    """The text of a JSON settings file, which may have comments and trailing commas, with methods to edit it."""

    def __init__(self, name: str, text: str) -> None:
        self._name = name
        self.text = text if text.strip() else "{}\n"
        self._end = "\r\n" if "\r\n" in text else "\n"
        indented = re.search(r'(?m)^([ \t]+)"', text)
        self._step = indented[1] if indented else "  "
        if not isinstance(self.get(), dict):
            raise ClewError(f"{name}: these settings are not a JSON object.", "Fix the file, then run this again.")

    def get(self, *keys: str) -> Any:
        nodes = self._walk(keys)
        return nodes[-1].value if len(nodes) > len(keys) else None

    def set(self, keys: Sequence[str], value: object) -> None:
        """Add a value, and the objects that lead to it. One that is there already is the user's, and stays."""
        nodes = self._walk(keys)
        if missing := keys[len(nodes) - 1 :]:
            for key in reversed(missing[1:]):
                value = {key: value}
            self._insert(self._expect(nodes[-1], dict), f"{json.dumps(missing[0])}: ", value)

    def append(self, keys: Sequence[str], value: object) -> None:
        nodes = self._walk(keys)
        if len(nodes) > len(keys):
            self._insert(self._expect(nodes[-1], list), "", value)
        else:
            self.set(keys, [value])

    def remove(self, keys: Sequence[str], chosen: Callable[[str | None, Any], bool]) -> None:
        """Remove the members or items that `chosen` picks by key and value, and whatever that leaves empty."""
        while len(nodes := self._walk(keys)) > len(keys):
            parent = nodes[-1]
            at = next((at for at, node in enumerate(parent.children) if chosen(node.key, node.value)), None)
            if at is None:
                return
            self._cut(parent, at)
            if len(parent.children) == 1 and keys:
                self.remove(keys[:-1], lambda key, _: key == keys[-1])

    def _expect(self, node: _Node, kind: type) -> _Node:
        if not isinstance(node.value, kind):
            raise self._error(node.start, f"`{node.key}` should be {'an object' if kind is dict else 'a list'}")
        return node

    def _insert(self, parent: _Node, prefix: str, value: object) -> None:
        outer = self._indent(parent.start)
        inner = outer + self._step
        if parent.children and "\n" not in self.text[parent.opens : parent.end]:
            at, piece = parent.children[-1].end, f", {prefix}{json.dumps(value)}"
        else:
            inner = self._indent(parent.children[-1].start) if parent.children else inner
            piece = f"\n{prefix}{json.dumps(value, indent=self._step)}".replace("\n", self._end + inner)
            at = parent.children[-1].end if parent.children else parent.opens + 1
            closing = "" if "\n" in self.text[at : parent.end] else self._end + outer
            piece = f",{piece}" if parent.children else piece + closing
        self.text = self.text[:at] + piece + self.text[at:]

    def _cut(self, parent: _Node, at: int) -> None:
        """Remove a child, with the space before it and one comma. Comments around it stay."""
        node, text = parent.children[at], self.text
        start = len(text[: node.start].rstrip())
        if "//" in text[text.rfind("\n", 0, start) + 1 : start] and text[start - 1] != ",":
            start = node.start  # That line's comment would swallow whatever follows.
        after = parent.children[at - 1].end if at else node.end
        token = next(token for token in _TOKEN.finditer(text, after) if token[1])
        for first, last in sorted([(start, node.end), *([token.span()] if token[1] == "," else [])], reverse=True):
            text = text[:first] + text[last:]
        closes = parent.end - 1 - (len(self.text) - len(text))
        if not text[parent.opens + 1 : closes].strip():
            text = text[: parent.opens + 1] + text[closes:]
        self.text = text

    def _indent(self, position: int) -> str:
        line = self.text[self.text.rfind("\n", 0, position) + 1 : position]
        return line[: len(line) - len(line.lstrip())]

    def _walk(self, keys: Sequence[str]) -> list[_Node]:
        """The root, and the node of each key as far as they exist."""
        tokens = [token for token in _TOKEN.finditer(self.text) if token[1]][::-1]
        try:
            nodes = [self._read(tokens, None, None)]
        except (IndexError, RecursionError):
            raise self._error(len(self.text.rstrip()), "this is not valid JSON: it ends too early") from None
        if tokens:
            raise self._error(tokens[-1].start(), "this is not valid JSON")
        for key in keys:
            if not (found := [node for node in nodes[-1].children if node.key == key]):
                break
            nodes.append(found[-1])
        return nodes

    def _read(self, tokens: list[re.Match[str]], key: str | None, start: int | None) -> _Node:
        first = tokens.pop()
        start = first.start() if start is None else start
        if first[0] not in ("{", "["):
            return _Node(key, start, first.start(), first.end(), self._scalar(first), [])
        closer = "}" if first[0] == "{" else "]"
        children = []
        while tokens[-1][0] != closer:
            if closer == "]":
                children.append(self._read(tokens, None, None))
            elif isinstance(name := self._scalar(label := tokens.pop()), str) and tokens.pop()[0] == ":":
                children.append(self._read(tokens, name, label.start()))
            else:
                raise self._error(label.start(), "this is not valid JSON")
            if tokens[-1][0] != closer and (stray := tokens.pop())[0] != ",":
                raise self._error(stray.start(), "this is not valid JSON: a comma is missing")
        value = {node.key: node.value for node in children} if closer == "}" else [node.value for node in children]
        return _Node(key, start, first.start(), tokens.pop().end(), value, children)

    def _scalar(self, token: re.Match[str]) -> Any:
        try:
            return json.loads(token[0])
        except ValueError:
            raise self._error(token.start(), "this is not valid JSON") from None

    def _error(self, position: int, cause: str) -> ClewError:
        line = self.text.count("\n", 0, position) + 1
        return ClewError(f"{self._name}:{line}: {cause}.", "Fix the file, then run this again. Nothing was changed.")
