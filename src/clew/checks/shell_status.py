"""Rewriting a command such as `pytest | tail` or `pytest; echo done`, so that it fails when its test fails.

`pipefail` would do too much: in `seq 1000000 | grep -q 7` an earlier command fails, and the last one is the test.
"""

import re
from collections.abc import Iterator
from itertools import dropwhile
from typing import NamedTuple

_SHOWS_ITS_INPUT = {"cat", "column", "cut", "fold", "head", "less", "more", "nl", "sed", "sort", "tail", "tee", "tr"}
_SHOWS_ITS_INPUT |= {"ts", "uniq", "xcbeautify", "xcpretty"}
_TRAILING_COMMANDS = {"cat", "date", "echo", "head", "kill", "popd", "printf", "rm", "tail", "wait"}
"""Programs that may follow a test to show or clean up something, without being a test themselves."""
_SEARCHES = {"diff", "egrep", "fgrep", "grep", "rg"}
"""For these, failing is an answer: nothing was found, or something differs."""
_LONGEST = 10_000
_SIGPIPE = 141
_STATUS_OF = (
    '__clew_status() { local all=("${PIPESTATUS[@]}"); local at=$((${#all[@]} - 1 - $1));'
    f" ((at < 0 || all[at] == {_SIGPIPE})) || return ${{all[at]}}; }}; "
)
"""Defines a function that returns the status of the command which stood that many places before a pipeline's end."""
_DRAIN = "; head -c 100000000 > /dev/null; }"
"""Follows `head`, which would otherwise cut the test off before it has a result."""
_ASSIGNMENT = re.compile(r"\w+=")
_OPERATOR = re.compile(r"\|\||&&|\|&?|;;?|(?<![<>])&(?!>)|[()\n]")
_HERE_DOCUMENT = re.compile(r"(?<!<)<<(?!<)-?[ \t]*\\?(['\"]?)(\w+)\1")
_CLOSERS = {"$(": ")", "<(": ")", ">(": ")", "${": "}", "`": "`", '"': '"', "(": ")", "[[ ": "]]"}
_OPENER = re.compile(r'[$<>]\(|\$\{|[`"]|\[\[ ')


class _SimpleCommand(NamedTuple):
    """The part of a script between two operators."""

    start: int
    end: int
    words: list[str]
    """From the program's name on."""
    before: str
    after: str
    """With `before`, the operators around it. Empty at either end of the script."""

    @property
    def program(self) -> str:
        return self.words[0].rpartition("/")[2] if self.words else ""

    @property
    def is_piped_on(self) -> bool:
        return self.after in ("|", "|&")


def with_true_status(script: str) -> str:
    """The script for bash, changed so that a final `| tail`, `| tee` or `; echo` no longer hides a failure."""
    if len(script) > _LONGEST or not re.search(r"[|;]", script) or re.search(r"\bcase\b.*\bin\b|PIPESTATUS", script):
        return script
    try:
        commands = list(_commands(script))
    except RecursionError:
        return script
    for_pipes = list(_after_pipelines(commands))
    for position, text in sorted([*for_pipes, *_around_trailing_commands(commands)], key=lambda pair: pair[0])[::-1]:
        script = script[:position] + text + script[position:]
    return _STATUS_OF + script if for_pipes else script


def _after_pipelines(commands: list[_SimpleCommand]) -> Iterator[tuple[int, str]]:
    """Positions and texts to insert, so that a pipeline which ends by showing output returns its test's status."""
    shown, piped, unsure = 0, False, False
    for at, command in enumerate(commands):
        is_piped = command.before in ("|", "|&")
        if command.before not in ("&&", "||") and not is_piped:
            piped = unsure = False
        # After `a | b || ...`, the statuses that bash has last may be those of either side.
        unsure |= piped and command.before == "||"
        piped |= is_piped
        shown = shown + 1 if is_piped and _only_shows(command, commands[at - 1]) else 0
        if not shown or command.is_piped_on or command.after == "&" or unsure:
            continue
        if not _is_judged_later(commands[at - shown : at + 1], commands[at + 1 :]):
            if command.program == "head":
                yield from ((command.start, "{ "), (command.end, _DRAIN))
            yield command.end, f" && __clew_status {shown}"


def _only_shows(command: _SimpleCommand, before: _SimpleCommand) -> bool:
    """Whether a piped command only displays its input. A `grep` that is last, quiet or after `wc` is a test."""
    if command.program in _SEARCHES - {"diff"}:
        return command.is_piped_on and before.program != "wc" and not any(re.match(r"-\w*q", w) for w in command.words)
    return command.program in _SHOWS_ITS_INPUT


def _is_judged_later(pipeline: list[_SimpleCommand], later: list[_SimpleCommand]) -> bool:
    """Whether the pipeline only gathers what a later command decides on, as in `grep x | tee log && test ! -s log`."""
    tests = [command for command in later if command.program not in (*_TRAILING_COMMANDS, "")]
    saved = {word for command in pipeline if command.program == "tee" for word in command.words[1:] if word[0] != "-"}
    is_search = not _SEARCHES.isdisjoint([pipeline[0].program, *pipeline[0].words[1:2]])
    return any(is_search or not saved.isdisjoint(test.words) for test in tests)


def _around_trailing_commands(commands: list[_SimpleCommand]) -> Iterator[tuple[int, str]]:
    """Positions and texts to insert, so that both a test and the trailing commands after it must pass."""
    commands = [command for command in commands if command.start < command.end or command.before == ")"]
    exits = any("exit" in command.words[:2] for command in commands)
    for at, last in enumerate(commands):
        if not (last.after == ")" or at == len(commands) - 1 or commands[at + 1].program == "}"):
            continue
        first = at + 1
        while first > 1 and commands[first - 1].before == ";" and commands[first - 1].program in _TRAILING_COMMANDS:
            first -= 1
        test = commands[first - 1]
        # In `grep -q bad file && exit 1; echo clean`, a failure before the `echo` is the good outcome.
        decides_itself = exits and (
            test.program in ("done", "fi", "}") or (test.program, test.before) == ("exit", "&&")
        )
        if first <= at and not decides_itself:
            yield commands[first].start, "__clew_test=$?; (exit $__clew_test) && :; "
            yield last.end, " && (exit $__clew_test)"


def _commands(script: str) -> Iterator[_SimpleCommand]:
    start = end = position = 0
    before = ""
    while position <= len(script):
        operator = _OPERATOR.match(script, position)
        if operator or position == len(script):
            after, text = operator[0] if operator else "", script[start:end]
            position += len(after) or 1
            if after == "\n":
                line = script[script.rfind("\n", 0, position - 1) + 1 : position]
                position = _past_here_documents(script, line, position)
            if text or after != "\n" or before not in ("|", "|&", "&&", "||"):
                yield _SimpleCommand(start, end, list(dropwhile(_ASSIGNMENT.match, text.split())), before, after)
                before = after
            start = end = position
        elif script[position] in " \t" or script.startswith("\\\n", position):
            position += 2 if script[position] == "\\" else 1
        elif script[position] == "#" and (start == end or position > end):
            position = len(script) if (found := script.find("\n", position)) < 0 else found
        else:
            start = position if start == end else start
            end = position = _past(script, position)


def _past(script: str, position: int, inside: str = "") -> int:
    """The position after the character, quotation or substitution that starts here."""
    if script[position] == "\\":
        return min(position + 2, len(script))
    if script[position] == "'" and inside != '"':
        return script.find("'", position + 1) + 1 or len(script)
    opener = _OPENER.match(script, position)
    opening = opener[0] if opener else "(" if script[position] == "(" and inside == ")" else ""
    if not opening or (inside == '"' and opening[0] in "<>["):
        return position + 1
    position += len(opening)
    while position < len(script) and not script.startswith(_CLOSERS[opening], position):
        position = _past(script, position, _CLOSERS[opening])
    return min(position + len(_CLOSERS[opening]), len(script))


def _past_here_documents(script: str, line: str, position: int) -> int:
    for _, word in _HERE_DOCUMENT.findall(line):
        end = re.compile(rf"^\t*{word}$\n?", re.M).search(script, position)
        position = end.end() if end else len(script)
    return position
