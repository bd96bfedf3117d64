"""Reading the `Label: value` lines of an agent's reply, however the agent has decorated them."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from itertools import takewhile
from typing import NamedTuple

BULLET = r"(?:[-*+•]|\d{1,2}[.)])\s+"
_EMPHASIS = r"[*_`]{0,3}"
_ENDS_A_VALUE = re.compile(r"\s*(?:```|$)|\W*[\w -]{1,12}:")


class Leniency(NamedTuple):
    """Patterns for what may stand before a label, and between the label and its value."""

    before: str
    colon: str
    several_on_a_line: bool = False


STRICT = Leniency(rf"(?:#{{1,6}}\s+|{BULLET})?", " ?[:：]", several_on_a_line=True)
"""For a report, which decides an outcome. A line that is quoted, or is part of a diff, does not count."""
LOOSE = Leniency(r"[\W\d_]*?", r"[^\w:：]*[:：]")
"""For answers that clew checks or a person approves. Any punctuation may surround a label."""
SECTIONS = Leniency(r"[-*+•#>\d.) \t]*?", "(?: ?[:：]|$)")
"""For long answers. A label may be a heading with no colon, and a line in quotation marks is part of a value."""


@dataclass
class LabelledValue:
    name: str
    value: str
    """The rest of the label's own line."""
    line: str
    following: list[str] = field(default_factory=list)
    """The lines between this label and the next."""

    @property
    def paragraph(self) -> str:
        """The value, with the lines that it wraps onto."""
        wrapped = takewhile(lambda line: not _ENDS_A_VALUE.match(line), self.following)
        return " ".join([self.value, *wrapped])

    @property
    def section(self) -> str:
        """The value, with everything up to the next label."""
        return "\n".join([self.value, *self.following]).strip()


class LabelParser:
    """Finds a given set of labels, in any case. A label may be numbered, as in `Step 2:`."""

    def __init__(self, *names: str, spellings: Mapping[str, str] | None = None, leniency: Leniency = LOOSE) -> None:
        """`spellings` adds labels that can be written in several ways, as a pattern for each name."""
        patterns = {name: name for name in names} | dict(spellings or {})
        any_label = "|".join(patterns.values())
        self._patterns = patterns
        self._line = re.compile(
            rf"{leniency.before}(?P<opened>{_EMPHASIS})(?P<label>{any_label})(?: ?\d{{1,4}})?(?P<closed>{_EMPHASIS})"
            rf"{leniency.colon}(?P<closed_late>{_EMPHASIS}(?=\s|$))?",
            re.I,
        )
        self._anywhere = re.compile(rf"[*_]*\b(?:{any_label})[*_]*:[*_]*", re.I)
        self._gap = re.compile(rf"(?<=\S) {{2,9}}(?=(?:{any_label}):)", re.I) if leniency.several_on_a_line else None

    def match(self, line: str) -> LabelledValue | None:
        """The label that this line starts with, if any."""
        line = line.strip()
        if not (found := self._line.match(line)):
            return None
        value, opened = line[found.end() :].strip(), found["opened"]
        if opened and not (found["closed"] or found["closed_late"]):
            # The emphasis closes right after the colon, or else covers the whole line.
            closes_early = line.startswith(opened, found.end())
            value = value.removeprefix(opened) if closes_early else value.removesuffix(opened)
        name = next(name for name, pattern in self._patterns.items() if re.fullmatch(pattern, found["label"], re.I))
        return LabelledValue(name, value, line)

    def parse(self, text: str) -> list[LabelledValue]:
        """Every label in the text, in order. What comes before the first is dropped."""
        found: list[LabelledValue] = []
        for line in text.split("\n"):
            if self._line.match(line.strip()):
                found += filter(None, map(self.match, self._gap.split(line) if self._gap else [line]))
            elif found:
                found[-1].following.append(line)
        return found

    def last_value(self, text: str) -> str:
        """The value of the last label in the text. Empty if there is none."""
        return next((each.value for each in reversed(self.parse(text)) if each.value), "")

    def split(self, text: str) -> list[str]:
        """The pieces of the text around its labels, which may stand anywhere in a line."""
        return self._anywhere.split(text)
