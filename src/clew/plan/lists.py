"""The items of a list: reading them from an `Items` line, and writing each as a box that can only ever be text."""

import csv
import re
import unicodedata
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from clew.base.errors import ClewError
from clew.base.text import one_line, printable
from clew.plan.spans import code_spans, path_span, plain, span_path, whole_span, without_spans

_WITH_NO_ACCENT_TO_FOLD = str.maketrans(
    {"ß": "ss", "æ": "ae", "œ": "oe", "ø": "o", "ł": "l", "đ": "d", "ð": "d", "þ": "th", "ı": "i"}
)
_COMMA_IN_A_NAME = re.compile(r"\([^()]*\)|\b\d{1,3}(?:,\d{3})+\b")
_SLUG_CHARACTERS = 80
_LONGEST_VALUE = 2_000


class Item(NamedTuple):
    name: str
    columns: Mapping[str, str] = {}
    """The values of its row that its box uses, by `column_key`."""
    where: str = ""
    """Such as `line 4`, for a message."""

    @property
    def slug(self) -> str:
        return self.columns.get("slug") or slug_of(self.name)

    @property
    def written(self) -> str:
        """The text of its box. Each value is in a code span, so that none can be read as a field or a box."""
        values = (f"{column} = {value}".rstrip() for column, value in self.columns.items())
        return ", ".join(map(path_span, (self.name, *values)))


def read_box(text: str) -> Item | None:
    """The item that `Item.written` gave this text for."""
    spans = [span_path(code) for code in code_spans(text)]
    if not spans or without_spans(text).strip(", ") or not all(" =" in value for value in spans[1:]):
        return None
    pairs = (value.partition(" =") for value in spans[1:])
    return Item(spans[0], {column: value.strip() for column, _, value in pairs})


def file_and_sheet(name: str) -> tuple[str, str]:
    """The two parts of an `Items from` such as `cities.xlsx#Europe`. In any other file's name, `#` is a character."""
    file, _, sheet = name.partition("#")
    return (file, sheet) if ".xlsx#" in name.lower() else (name, "")


def column_key(name: str) -> str:
    """`{Venue name}`, `{venue_name}` and a heading of `VENUE NAME` all mean one column."""
    return re.sub(r"[\s_=-]+", " ", tidy(name).casefold()).strip(" :*")


def tidy(value: str) -> str:
    """A value on one line, without the invisible characters that pasting leaves in it."""
    visible = re.sub("[\u200b\u2060\ufeff\xad]", "", printable(" ".join(value.split())))
    return unicodedata.normalize("NFC", visible).strip()


def slug_of(name: str) -> str:
    """Lower case, with accents folded and hyphens between words. Other scripts keep their letters."""
    letters: list[str] = []
    for character in unicodedata.normalize("NFKD", name.lower().translate(_WITH_NO_ACCENT_TO_FOLD)):
        is_mark = unicodedata.category(character).startswith("M")
        if not (is_mark and (not letters or letters[-1].isascii())):
            letters.append(character if is_mark or character.isalnum() else "-")
    whole = re.sub("-+", "-", unicodedata.normalize("NFC", "".join(letters)).lower())
    return whole.strip("-")[:_SLUG_CHARACTERS].rstrip("-")


def read_line(text: str) -> tuple[str, ...] | None:
    """The names on an `Items` line. Semicolons, quotation marks or code spans keep a comma inside a name."""
    if (spans := code_spans(text)) and not re.sub(r"\band\b|[\s,;.]", "", without_spans(text)):
        return tuple(map(tidy, spans))
    line = re.sub(r"(?<=\w{4})\.$|[“”]", lambda mark: "" if mark[0] == "." else '"', tidy(text[:100_000]))
    line = line.translate(str.maketrans("，、；", ",,;"))
    line = _COMMA_IN_A_NAME.sub(lambda found: found[0].replace(",", "\x1f"), line)
    row = next(csv.reader([line], delimiter=";" if ";" in line else ",", skipinitialspace=True), [])
    names = [name.replace("\x1f", ",") for name in row]
    if len(names) > 1:
        names[-1] = re.sub(r"^(?:and|&) ", "", names[-1])
    return tuple(filter(None, map(read_name, names))) or None


def read_name(text: str) -> str:
    """One name, as in a bullet under `Items`."""
    return tidy(whole_span(text) or (plain(text) if re.fullmatch(r"\s*([*_]{1,2})\w.*\1\s*", text) else text))


def require_distinct(items: Sequence[Item]) -> None:
    """Two items with one slug would write over each other's files."""
    seen: dict[str, Item] = {}
    for item in items:
        if len(item.written) > _LONGEST_VALUE:
            raise ClewError(f"{_named(item)} has more than {_LONGEST_VALUE:,} characters.", "Put long text in a file.")
        if not item.slug:
            raise ClewError(f"{_named(item)} has no letter or digit to make a slug from.", "Give it a name that has.")
        if (other := seen.setdefault(item.slug.casefold(), item)) is not item:
            cause = f"{_named(other)} and {_named(item)} have the same slug, `{one_line(item.slug, 80)}`."
            raise ClewError(cause, "Remove one, or tell them apart, or give the list a column called slug.")


def _named(item: Item) -> str:
    return f"“{one_line(item.name, 60)}”" + (f" ({item.where})" if item.where else "")
