"""What a shipped commit says. It is all pure."""

import re
import textwrap
from collections.abc import Mapping, Sequence

from clew.base import filetypes
from clew.base.text import some, without_id
from clew.checks.edits import is_test_side
from clew.plan.model import Outline
from clew.plan.spans import plain, split_at_spans
from clew.repo.git.history import Commit
from clew.repo.git.messages import TYPED, Style
from clew.repo.journal import Iteration
from clew.report.shipping.pieces import Grouping, Piece

_WIDTH = 72
_TAGS = re.compile(
    r"^(?:(?:\\?\[[A-Z][A-Za-z]{0,5}\d{0,3}\\?\]|(?:Step|Task) [\d.]+[:.]|\d+(?:\.\d+)*[.:]|\d+(?:\.\d+)+)\s+)+"
)
_PLACES_TO_CUT = (r"[.;:] | \(| [-–—] |,? (?:so that|which|because) ", r", | (?:and|with|when|by|using) ", " ")
_ACTED_ON = re.compile(
    r"(?P<name>(?<![\w`])@[\w/-]+)"
    r"|\b(?P<verb>close[sd]?|fix(?:e[sd])?|resolve[sd]?):? +(?P<issue>(?:[\w.-]+/[\w.-]+)?#\d+|https?://\S+/issues/\d+)",
    re.I,
)
_TYPE_BY_VERB = {
    "fix": "fix repair correct prevent stop resolve",
    "refactor": "refactor rename move extract split replace port migrate convert simplify inline",
    "perf": "optimize optimise speed",
    "feat": "add create implement support build introduce allow let make write expose provide enable show",
}
_TYPE_OF = {verb: kind for kind, verbs in _TYPE_BY_VERB.items() for verb in verbs.split()}

Wording = tuple[str, str]
"""A subject and a body."""


def for_piece(
    piece: Piece, files: Sequence[str], by: Grouping, plans: Mapping[str, Outline], style: Style
) -> list[Wording]:
    """Ways to word it, best first, since a hook may refuse one. `files` are those that it changes."""
    commit = piece.changes[0].commit
    if piece.kind == "other" and commit.trailers["Event"] in ("undo", "settings"):
        subjects, body = [re.sub(r"(?i)undo iteration \d+: ", "Revert: ", _untyped(commit.subject, style))], ""
    elif piece.kind != "work":
        subjects, body = ["Record the plan of this work" if piece.kind == "plan" else f"Update {some(files, 3)}"], ""
    elif len(piece.iterations) == 1 and by != "plan":
        one = piece.iterations[0]
        offered = (
            [commit.subject]
            if _is_reworded(commit, one)
            else [_inert(text, one) for text in one.said.get("Commit", ())]
        )
        subjects, opening = [*offered, _task(one)], _inert(one.summary, one) or _task(one)
        is_said = _letters(opening) in _letters(fit(subjects[0], files, style))
        body = _body(piece.iterations, "" if is_said else _wrapped(opening))
    else:
        first = piece.iterations[0]
        plan = plans.get(first.plan) or Outline()
        titles = [phase.title for phase in plan.phases if by == "phase" and phase.id == first.phase]
        title = _plain_words(next(filter(None, [*titles, plan.title]), "")) or _task(first)
        listed = "\n".join(_wrapped(_inert(one.summary, one) or _task(one), "- ") for one in piece.iterations)
        subjects, body = [title], _body(piece.iterations, listed)
    fitted = [fit(subject, files, style) for subject in subjects]
    return [(subject, text) for text in dict.fromkeys([body, ""]) for subject in fitted]


def _is_reworded(commit: Commit, one: Iteration) -> bool:
    """Whether a person has given the run's commit a subject of their own."""
    subject = _letters(commit.subject)
    return _letters(TYPED.sub("", one.text))[:20] not in subject and "recordprogress" not in subject


def _letters(text: str) -> str:
    return re.sub(r"[\W_]", "", text.casefold())


def _inert(text: str, one: Iteration) -> str:
    """An agent's words may not close an issue or notify anyone, unless the person's own action names them."""

    def defused(found: re.Match[str]) -> str:
        if found["name"] and found["name"] not in one.text:
            return f"`{found[0]}`"
        return (
            f"{found['verb']} issue {found['issue']}" if found["issue"] and found["issue"] not in one.text else found[0]
        )

    return "".join(_ACTED_ON.sub(defused, prose) + code for prose, code in split_at_spans(text))


def fit(subject: str, files: Sequence[str], style: Style) -> str:
    """A subject in the repository's convention, short enough that nothing has to cut it in mid-word."""
    typed, words = TYPED.match(subject), _untyped(subject, style)
    if not style.conventional:
        words = words[:1].upper() + words[1:] if typed else words
        return _shortened(style.cased(words), _WIDTH - len(style.prefix))
    prefix = typed[0] if typed else style.prefix if style.is_set else f"{_type_of(words, files)}: "
    return prefix + _shortened(words, _WIDTH - len(prefix) - 2)  # A leading name may gain two backticks.


def _untyped(subject: str, style: Style) -> str:
    return subject[typed.end() :] if (typed := TYPED.match(subject)) else subject.removeprefix(style.prefix)


def _task(one: Iteration) -> str:
    if one.action.startswith("R") and not one.total:  # A loop's rounds all have the same text.
        return _inert(one.summary, one) or f"Work on {one.text}"
    return _TAGS.sub("", _plain_words(without_id(one.action, one.text))) or one.text


def _plain_words(text: str) -> str:
    """Without bold and italics. A lone `*`, as in a glob, is no emphasis."""
    return plain(text) if re.search(r"(?<!\S)(\*\*?)\w[^*]*\1(?!\w)", text) else text


def _body(iterations: Sequence[Iteration], opening: str) -> str:
    decisions = dict.fromkeys(_inert(text, one) for one in iterations for text in one.said.get("Decision", ()))
    paragraphs = [opening, *map(_wrapped, decisions)]
    # A line that starts so would be read as one of clew's trailers.
    return re.sub(r"(?m)^Clew-", "clew-", "\n\n".join(filter(None, paragraphs)))


def _wrapped(text: str, bullet: str = "") -> str:
    indent = " " * len(bullet)
    return textwrap.fill(
        text, _WIDTH, initial_indent=bullet, subsequent_indent=indent, break_long_words=False, break_on_hyphens=False
    )


def _shortened(text: str, room: int) -> str:
    """Cut at the end of a clause where there is one, and never inside a code span."""
    text = text.rstrip(". ")
    if len(text) <= room:
        return text
    for pattern in _PLACES_TO_CUT:
        ends = [found.start() for found in re.finditer(pattern, text) if room // 3 <= found.start() <= room]
        if whole := [end for end in ends if not text[:end].count("`") % 2]:
            return text[: whole[-1]].rstrip(",;:. ")
    return text[:room]


def _type_of(words: str, files: Sequence[str]) -> str:
    code = [path for path in files if not path.lower().endswith((".md", ".rst", ".adoc"))]
    if not code:
        return "docs"
    if all(map(is_test_side, code)):
        return "test"
    if all(path.startswith((".github/workflows/", ".gitlab-ci", ".circleci/")) for path in code):
        return "ci"
    if all(map(filetypes.names_dependencies, code)):
        return "build"
    return _TYPE_OF.get(words.partition(" ")[0].lower(), "chore")
