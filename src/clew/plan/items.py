"""Replacing `{item}` and `{stem}` with a file's name, quoted so that the shell can never run part of a name."""

import re
import shlex
from pathlib import PurePosixPath

PLACEHOLDER = re.compile(r"(?<!\$)\{(item|stem)\}")
_TOKEN = re.compile(r"(?<!\$)\{(?:item|stem)\}|\$[('\{]|<<<|<<-?[ \t]*(['\"\\]?)([\w-]+)['\"]?|.", re.S)
_CLOSERS = {"'": "'", '"': '"', "$'": "'", "$(": ")", "(": ")", "${": "}", "`": "`", "#": "\n"}
# Where quoting follows other rules, the name goes through a variable, whose value the shell never reads as code.
_COMPLEX_QUOTING = re.compile(r"`|<<|\$\{|\$'|\bcase\b")


def fill(template: str, item: str, quoted: bool = False) -> str:
    """Replace `{item}` with a file's path, and `{stem}` with its name without the extension.

    Pass `quoted` if the template is a shell command.
    """
    values = {"item": item, "stem": PurePosixPath(item).stem}
    if not quoted:
        return PLACEHOLDER.sub(lambda match: values[match[1]], template)
    indirect = bool(_COMPLEX_QUOTING.search(template))
    shell = _QuoteTracker()
    output: list[str] = []
    variables: dict[str, str] = {}
    for match in _TOKEN.finditer(template):
        if not PLACEHOLDER.fullmatch(match[0]):
            shell.feed(match)
            output.append(match[0])
            continue
        name = match[0][1:-1]
        starts_word = not template[max(0, match.start() - 3) : match.start()].rstrip("'\"")[-1:].strip()
        value = f"./{item}" if name == "item" and item.startswith("-") and starts_word else values[name]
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
