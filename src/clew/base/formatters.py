"""Keeping the text that clew adds to a file from failing the project's prettier and markdownlint checks.

An agent's words must stay as they are, and each project configures those tools differently, so nothing is reformatted.
Instead clew "shields" its lines: it adds comments that tell prettier to skip its lists and tables, and that turn off
the markdownlint rules which they could break.
"""

import json
import re
from collections.abc import Callable, Collection, Iterator, Sequence
from pathlib import Path

from clew.base.text import line_end, split_lines

_IGNORE = "<!-- prettier-ignore -->"
_DISABLE = re.compile(r"<!-- markdownlint-disable-file((?: MD\d{3})+) -->")
_RULES_BY_PATTERN = {
    r"<(?!!--)": "MD033",
    r"://|www\.|\w@\w": "MD034",
    r"\*|(?<![^\W_])_|_(?![^\W_])": "MD037 MD049 MD050",
    r"\]\(|\]\[|\)\[|\]:": "MD011 MD039 MD042 MD045 MD051 MD052 MD053 MD059",
    r"^\|": "MD055 MD056 MD060",
    r"^ *- +(?:\d+[.)] |[#>+~-])": "MD004 MD007 MD018 MD022 MD023 MD025 MD029 MD032",
}
_SPAN = re.compile(r"`[^`]*`")
_ITEM = re.compile(r"([-*+]|\d{1,9}[.)])(?:\s|$)")
_FENCE = re.compile(r"[ \t]*+(`{3,}+(?!.*`)|~{3,})")
_PLAIN = re.compile(
    r" *- (?!\d+[.)] |- )(?:\[ \] )?"
    r"(?:[^\W_]|[,.:;!?%=()'\"/-]|(?<! ) |(?<=[^\W_])_(?=[^\W_])|`[^` ](?:[^`]*[^` ])?`)*+(?:<!--clew:\S+-->)?"
)
_OPENING = "<!-- markdownlint-disable -->\n<!-- prettier-ignore-start -->\n\n"
_CLOSING = "\n\n<!-- prettier-ignore-end -->"
_JSON_STRING = re.compile(r'"(?:[^"\\]|\\.)*+"')
_WIDTH = 80


def has_prettier_settings(root: Path) -> bool:
    package = root / "package.json"
    in_package = package.is_file() and b'"prettier"' in package.read_bytes()
    return in_package or any(root.glob(".prettierrc*")) or any(root.glob("prettier.config.*"))


def wrapped(text: str) -> str:
    """The body of a file that clew writes whole, such as a rule, between comments that turn both tools off."""
    return _OPENING + text + _CLOSING


def unwrapped(text: str) -> str:
    """Undo `wrapped`."""
    return text.replace(_OPENING, "").replace(_CLOSING, "")


def shielded(text: str, added: Collection[str], *, strict: bool, sweep: bool = False) -> str:
    """The text with the comments that shield the `added` lines. See `shield` for the options."""
    return "".join(shield(split_lines(text), added.__contains__, line_end(text), strict=strict, sweep=sweep))


def shield(
    lines: Sequence[str], is_added: Callable[[str], bool], end: str = "", *, strict: bool, sweep: bool
) -> list[str]:
    """The lines, with a comment above each block in which a line that clew added could fail either tool.

    `end` is the line end for the comments. `strict` is for a project with prettier settings of its own, which could
    change even a plain line. `sweep` is for a file that has lost lines, and removes each comment whose list has gone.
    """
    bare = [line.rstrip() for line in lines]
    blocks = dict(_block_starts(bare))
    ours = [(start, bare[number]) for number, start in blocks.items() if is_added(bare[number])]
    other_bullets = any(line.lstrip()[:2] in ("* ", "+ ") for line in bare)
    spaced = {start for number, start in blocks.items() if number > start and not bare[number - 1]}
    at_risk = {start for start, line in ours if strict or other_bullets or start in spaced or not _is_plain(line)}
    starts = {start for start in at_risk if not start or bare[start - 1] != _IGNORE}
    rules = _lint_rules([line for _, line in ours], bare) | ({"MD004"} if ours and other_bullets else set())
    written = next(((n, found) for n, line in enumerate(bare) if (found := _DISABLE.fullmatch(line))), None)
    rules.update(written[1][1].split() if written else ())
    disable = f"<!-- markdownlint-disable-file {' '.join(sorted(rules))} -->{end}"
    first = min((start - (bare[start - 1] == _IGNORE) for start, _ in ours), default=None)
    if first is not None and rules and not written and bare[first] != _IGNORE:
        starts.add(first)  # Otherwise prettier would want a blank line between the other comment and the list.
    result = []
    for number, line in enumerate(lines):
        if number == first and rules and not written:
            result.append(disable)
        if number in starts:
            result.append(_IGNORE + end)
        if written and number == written[0] and ours:
            result.append(disable)
        elif not sweep or bare[number] != _IGNORE or not _has_lost_its_list(bare, number):
            result.append(line)
        elif result and not result[-1].strip():
            result.pop()
    return result


def is_ignore_comment(line: str) -> bool:
    return line.strip() == _IGNORE


def _has_lost_its_list(lines: Sequence[str], number: int) -> bool:
    """Whether the comment on this line no longer has a list below it."""
    following = [*lines[number + 1 : number + 3], "", ""]
    return not following[0] and following[1][:1] in ("", "#", "<")


def _block_starts(lines: Sequence[str]) -> Iterator[tuple[int, int]]:
    """For each line of a list, table or paragraph, its number and that of the block's first line."""
    start, kind, closer = 0, "", ""
    for number, line in enumerate(lines):
        nested = line[:1].isspace() and kind not in ("", "text", "|")
        fence, item = _FENCE.match(line), _ITEM.match(line)
        if closer:
            closer = "" if (closer in line if closer == "-->" else line.strip().startswith(closer)) else closer
        elif fence or line.lstrip().startswith("<!--"):
            closer = fence[1] if fence else "" if "-->" in line else "-->"
            kind = kind if nested else ""
        elif re.match(r"#{1,6}(?: |$)|([-*_=]) ?\1 ?\1[-*_= ]*$", line):
            kind = ""
        elif line:
            goes_on = kind and lines[number - 1] and not item and (line[0] == "|") == (kind == "|")
            own = item[1][-1] if item else "|" if line[0] == "|" else "text"
            if not (nested or goes_on or (item and own == kind)):
                start, kind = number, own
            yield number, start


def _lint_rules(ours: Sequence[str], whole: Sequence[str]) -> set[str]:
    """The markdownlint rules that these lines could break in this file."""
    prose = "\n".join(line if "\\" in line or "``" in line else _SPAN.sub("x", line) for line in ours)
    rules = {
        rule
        for pattern, names in _RULES_BY_PATTERN.items()
        if re.search(pattern, prose, re.M)
        for rule in names.split()
    }
    if any(span[1:-1] != span[1:-1].strip() for line in ours for span in _SPAN.findall(line)) or "`" in prose:
        rules.add("MD038")
    headings = [line for line in whole if line.startswith("#")]
    if ours and len(set(headings)) < len(headings):
        rules.add("MD024")
    # The comment that names several rules is itself too long.
    return rules | ({"MD013"} if len(rules) > 5 or any(len(line) > _WIDTH for line in ours) else set())


def _is_plain(line: str) -> bool:
    """Whether prettier, with its usual settings, leaves a list item as it is."""
    return bool(_PLAIN.fullmatch(line))


def pretty_json(fields: dict[str, object]) -> str:
    """A JSON object laid out as prettier would lay it out, since JSON has no comments to turn prettier off with."""
    lines = []
    for position, (name, value) in enumerate(fields.items(), 1):
        comma = "," if position < len(fields) else ""
        line = f"  {json.dumps(name)}: {json.dumps(value)}{comma}"
        if value and (isinstance(value, dict) or (isinstance(value, list) and len(line) > _WIDTH)):
            line = f"  {json.dumps(name)}: " + json.dumps(value, indent=2).replace("\n", "\n  ") + comma
        lines.append(line)
    return "{\n" + "\n".join(lines) + "\n}\n"


def without_words(text: str) -> str:
    """The same JSON with each sentence written as Unicode escapes, so that a spell checker finds no words in it."""

    def escaped(string: re.Match[str]) -> str:
        if " " not in string[0]:
            return string[0]
        units = json.loads(string[0]).encode("utf-16-be", errors="surrogatepass").hex(" ", 2).split()
        return '"' + "".join(f"\\u{unit}" for unit in units) + '"'

    return _JSON_STRING.sub(escaped, text)
