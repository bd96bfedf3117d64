"""Filling in `{item}` and its kin, quoted so that the shell can never run part of a value."""

import re
import shlex
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from pathlib import PurePosixPath

from clew.plan.lists import Item, column_key

OWN_NAMES = {"item", "stem", "slug"}
"""The placeholders that are no column's."""
PLACEHOLDER = re.compile(r"(?<!\$)\{([^\s{}][^{}\n]{0,60})\}")
"""What may be one. The same can be a program for awk, or a route, so only known names are filled in."""
_LIKE_A_HEADING = re.compile(r"[^\W\d][\w /#().-]*|[A-Z][^:,;=\"|]*")
_TOKEN = re.compile(r"\$[('{]|<<<|<<-?[ \t]*(['\"\\]?)([\w-]+)['\"]?|.", re.S)
_CLOSERS = {"'": "'", '"': '"', "$'": "'", "$(": ")", "(": ")", "${": "}", "`": "`", "#": "\n"}
# Where quoting follows other rules, the name goes through a variable, whose value the shell never reads as code.
_COMPLEX_QUOTING = re.compile(r"`|<<|\$\{|\$'|\bcase\b")


def values_of_file(path: str) -> dict[str, str]:
    return {"item": path, "stem": PurePosixPath(path).stem}


def values_of_item(item: Item) -> dict[str, str]:
    return {**item.columns, "item": item.name, "slug": item.slug, "stem": PurePosixPath(item.name).stem}


def uses(template: str, names: Collection[str]) -> bool:
    """Whether it has a placeholder with one of these keys."""
    return "{" in template and any(column_key(name) in names for name in PLACEHOLDER.findall(template))


def unfilled(templates: Iterable[tuple[str, bool]], known: Collection[str]) -> list[str]:
    """The placeholders whose keys are not `known`. In a command, a small word in single quotes is for awk or jq."""
    found = []
    for text, is_command in templates:
        for match in PLACEHOLDER.finditer(text):
            is_program = is_command and match[1][0].islower() and text.count("'", 0, match.start()) % 2
            is_own = match[1] in OWN_NAMES
            is_meant = (is_own or not is_program) and text[match.start() - 1 : match.start()] not in ("%", "@", "\\")
            if is_meant and _LIKE_A_HEADING.fullmatch(match[1]) and column_key(match[1]) not in known:
                found.append(match[1])
    return list(dict.fromkeys(found))


def fill(template: str, values: Mapping[str, str], *, quoted: bool = False, is_file: bool = True) -> str:
    """Pass `quoted` if the template is a shell command. Only a list's placeholders may be in any letter case."""

    def value_for(match: re.Match[str]) -> str | None:
        return values.get(match[1] if is_file else column_key(match[1]))

    if not quoted:
        return PLACEHOLDER.sub(lambda match: match[0] if (value := value_for(match)) is None else value, template)
    indirect = bool(_COMPLEX_QUOTING.search(template))
    shell = _QuoteTracker()
    output: list[str] = []
    variables: dict[str, str] = {}
    for match, value in _tokens(template, value_for):
        if value is None:
            shell.feed(match)
            output.append(match[0])
            continue
        name = match[1] if match[1] in OWN_NAMES else "column"
        starts_word = not template[max(0, match.start() - 3) : match.start()].rstrip("'\"")[-1:].strip()
        value = f"./{value}" if is_file and name == "item" and value.startswith("-") and starts_word else value
        if shell.escaped:  # A backslash would escape the quote that is about to be added.
            output.pop()
            shell.escaped = False
        if shell.inside == "#":
            output.append(match[0])
        elif shlex.quote(value) == value or (shell.inside == "<<'" and "\n" not in value):
            output.append(value)
        elif indirect:
            variable = variables.setdefault(value, f"clew_{name}{len(variables) or ''}")
            # The longer form is one word whether or not it stands in double quotes.
            forms = {"<<": f"${{{variable}}}", '"': f'${{{variable}+"${variable}"}}'}
            output.append(forms.get(shell.inside) or shell.outside_quotes(f'"${variable}"'))
        else:
            output.append(shell.outside_quotes(shlex.quote(value)))
    return "".join([*(f"{name}={shlex.quote(value)}; " for value, name in variables.items()), *output])


def _tokens(
    command: str, value_for: Callable[[re.Match[str]], str | None]
) -> Iterator[tuple[re.Match[str], str | None]]:
    """Each placeholder with its value, and each token of the shell's. Other braces may have quotes inside them."""
    position = 0
    while token := _TOKEN.match(command, position):
        named = PLACEHOLDER.match(command, position) if token[0] == "{" else None
        value = value_for(named) if named else None
        match = named if named and value is not None else token
        yield match, value
        position = match.end()


class _QuoteTracker:
    """Reads a shell command token by token, to know which quotes, substitutions or here-documents are open."""

    def __init__(self) -> None:
        self.escaped = False
        self._open: list[str] = []
        self._document = ("", "")
        """The kind and the last line of a here-document that starts on the next line."""
        self._line: list[str] = []

    @property
    def inside(self) -> str:
        return self._open[-1] if self._open else ""

    def outside_quotes(self, word: str) -> str:
        """A quoted word, with any open quote closed before it and reopened after it, since quotes do not nest."""
        return f"{self.inside[-1]}{word}{self.inside}" if self.inside in ("'", '"', "$'") else word

    def feed(self, match: re.Match[str]) -> None:
        token, inside = match[0], self.inside
        if inside.startswith("<<"):
            if token == "\n" and "".join(self._line).strip() == self._document[1]:
                self._open.pop()
                self._document = ("", "")
        elif self.escaped or (token == "\\" and inside not in ("'", "#")):
            self.escaped = not self.escaped
        elif inside in ("'", "$'", "#"):
            if token.count(_CLOSERS[inside]) % 2:
                self._open.pop()
        else:
            self._code(match)
        if token == "\n" and self._document[0] and not inside.startswith("<<"):
            self._open.append(self._document[0])
        if token == "\n":
            self._line.clear()
        else:
            self._line.append(token)

    def _code(self, match: re.Match[str]) -> None:
        token, inside = match[0], self.inside
        starts_word = not self._line or self._line[-1] in " \t;&|("
        opens = token in ("$(", "`") if inside == '"' else token in _CLOSERS and (token != "#" or starts_word)
        if token == _CLOSERS.get(inside) or (inside == '"' and token.count('"') % 2):
            self._open.pop()
        elif opens:
            self._open.append(token)
        elif inside != '"' and match[2] and not match[2].isdigit():
            self._document = ("<<'" if match[1] else "<<", match[2])
