"""A list of items in a file: a text file's lines, or the rows of a CSV or an Excel sheet as people really save one."""

import csv
import io
import re
from collections import Counter
from collections.abc import Collection, Sequence
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

from clew.base.errors import ClewError, missing_extra
from clew.base.files import decode, read_bytes
from clew.base.text import one_line, some, split_lines
from clew.plan.lists import Item, column_key, file_and_sheet, read_name, tidy
from clew.repo import extracting

_DELIMITERS = ",;\t|"
_BULLET = re.compile(r"\s*(?:[-*+•]|\d{1,5}[.)])\s+(?:\[[ xX]\]\s+)?")
_TOTAL = re.compile(r"(?:grand |sub)?(?:totals?|sum|summe|gesamt)\b:?(?: \(.*\)| \d+.*)?", re.I)
_ROWS_TO_FIND_THE_HEADER = 30


class TableRow(NamedTuple):
    number: int
    """Counted from 1, as an editor or a spreadsheet shows it."""
    cells: list[str]

    @property
    def filled(self) -> int:
        return sum(map(bool, self.cells))


class Table(NamedTuple):
    items: list[Item]
    header: Sequence[str] = ()
    """The names of its columns. A text file has none."""
    remarks: Sequence[str] = ()
    """Sentences on what was left out, and why."""


def read(root: Path, name: str, wanted: Collection[str] = ()) -> Table:
    """`wanted` are the keys of the columns to keep, if the file has them. `name` may end in `#Sheet`."""
    file, sheet = file_and_sheet(name)
    path, suffix = root / file, Path(file).suffix.lower()
    if not path.is_file():
        raise ClewError(f"There is no file {file}.", "Give its path from the top of the repository.")
    if not path.resolve().is_relative_to(root.resolve()):
        raise ClewError(f"{file} is outside the repository.", "Copy it in.")
    if refusal := extracting.refusal_of_kind(file):
        raise refusal
    if suffix == ".xlsx":
        rows, remarks = _sheet(path, file, sheet)
        table = _with_header(rows, file, wanted, "row")
        return table._replace(remarks=[*remarks, *table.remarks])
    if extracting.is_document(path) or suffix in (".json", ".yaml", ".yml"):
        raise ClewError(f"{file} is not a list that clew reads.", "Save it as CSV, .xlsx, or one item on each line.")
    text = decode(read_bytes(path), file)[0].rstrip("\x1a")
    text = re.sub(r"(?m)^```\w*(?=\r?$)", "", text)  # A list that was copied from a chat has a fence around it.
    if suffix in (".csv", ".tsv"):
        return _with_header(_csv_rows(text, file, wanted), file, wanted, "line")
    return Table(_lines(text, file))


def _lines(text: str, name: str) -> list[Item]:
    items = []
    for number, line in enumerate(split_lines(text), 1):
        if "\t" in line.strip() or line.lstrip().startswith("|"):
            raise ClewError(f"{name}:{number}: this line has columns.", "Save the table as .csv, .tsv or .xlsx.")
        bullet = _BULLET.match(line)
        if (value := read_name(line[bullet.end() if bullet else 0 :])) and not re.match(r"\s*#+\s", line):
            items.append(Item(value, where=f"line {number}"))
    return items


def _sheet(path: Path, name: str, wanted: str) -> tuple[list[TableRow], list[str]]:
    try:
        from clew.repo.extracting import office
    except ImportError:
        raise missing_extra(f"{name}: reading it", "documents") from None
    data = extracting.contents(path, name)
    sheets = {title: rows for title, rows in office.sheets_of(data, name).items() if any(map(any, rows))}
    chosen = next((title for title in sheets if not wanted or title.casefold() == wanted.casefold()), None)
    if chosen is None and wanted:
        raise ClewError(f"{name} has no sheet called {wanted} with anything in it.", f"It has: {some(list(sheets))}.")
    if chosen is None:
        return [], []
    if cell := office.formula_without_value(data, name, chosen):
        cause = f"{name}: the formula in {cell} has no saved value."
        raise ClewError(cause, "Open the file in a spreadsheet program, and save it.")
    others = f"Only the sheet {chosen} of {name} is read. To read another, write `{name}#ITS NAME`."
    rows = [TableRow(number, list(map(tidy, cells))) for number, cells in enumerate(sheets[chosen], 1)]
    return rows, [others] if len(sheets) > 1 and not wanted else []


def _csv_rows(text: str, name: str, wanted: Collection[str]) -> list[TableRow]:
    """The delimiter is the one that Excel states, or else the one that makes the most regular table."""
    if stated := re.match(r'"?sep=(.)"?[^\r\n]*', text, re.I):
        return _split(text[stated.end() :], stated[1], name, strict=True)

    def regularity(delimiter: str) -> tuple[int, bool, float, int]:
        rows = [row for row in _split(text, delimiter, name, strict=False)[:200] if row.filled]
        known = max((len(_keys(row).intersection(wanted)) for row in rows[:_ROWS_TO_FIND_THE_HEADER]), default=0)
        widths = Counter(len(row.cells) for row in rows if len(row.cells) > 1)
        width, times = widths.most_common(1)[0] if widths else (1, 0)
        return known, bool(rows) and len(rows[0].cells) > 1, times / max(len(rows), 1), width

    return _split(text, max(_DELIMITERS, key=regularity), name, strict=True)


def _split(text: str, delimiter: str, name: str, *, strict: bool) -> list[TableRow]:
    reader = csv.reader(io.StringIO(text, newline=""), delimiter=delimiter, skipinitialspace=True)
    rows, line = [], 1
    try:
        for cells in reader:
            rows.append(TableRow(line, [re.sub(r'^="(.*)"$', r"\1", tidy(cell)) for cell in cells]))
            line = reader.line_num + 1
    except csv.Error as error:
        raise ClewError(f"{name}:{line}: this cannot be read as CSV ({error}).", "Save it again.") from None
    rest = "".join(split_lines(text)[rows[-1].number - 1 :]) if rows else ""
    if strict and rest.count('"') % 2 and len(split_lines(rest.strip())) > 1:
        raise ClewError(f"{name}:{rows[-1].number}: a quotation mark here is never closed.", "Close it, or remove it.")
    return rows


def _keys(row: TableRow) -> set[str]:
    return set(map(column_key, row.cells))


def _with_header(rows: list[TableRow], name: str, wanted: Collection[str], unit: str) -> Table:
    rows = [row for row in rows if row.filled and not row.cells[0].startswith("# ")]
    if not rows:
        return Table([])
    at = _header_among(rows, wanted)
    header, body = rows[at], [row for row in rows[at + 1 :] if row.cells != rows[at].cells]
    remarks = [f"{name}: what stands above {unit} {header.number} is taken for a title."] if at else []
    if body and _TOTAL.fullmatch(next(filter(None, body[-1].cells))):
        remarks.append(f"{name}: {unit} {body.pop().number} is taken for a total, and is not an item.")
    keys = list(map(column_key, header.cells))
    if twice := next((key for key in wanted if keys.count(key) > 1), None):
        raise ClewError(f"{name}: two columns are called {twice}.", "Rename one of them.")
    first = next(number for number, cell in enumerate(header.cells) if cell)
    kept = {key: number for number, key in enumerate(keys) if key in wanted}
    items = []
    for before, row in zip([header, *body], body, strict=False):
        _require_an_item(row, before, header, first, f"{name}: {unit} {row.number}", is_last=row is body[-1])
        cells = row.cells + [""] * len(keys)
        items.append(Item(cells[first], {key: cells[number] for key, number in kept.items()}, f"{unit} {row.number}"))
    return Table(items, [cell for cell in header.cells if cell], remarks)


def _header_among(rows: list[TableRow], wanted: Collection[str]) -> int:
    """A title, a date or a remark may stand above it. Those fill fewer cells, or have an empty row after them."""
    top = rows[:_ROWS_TO_FIND_THE_HEADER]
    known = [len(_keys(row).intersection(wanted)) for row in top]
    if max(known):
        return known.index(max(known))
    usual = max(Counter(row.filled for row in rows).items(), key=lambda seen: (seen[1], seen[0]))[0]
    at = next((number for number, row in enumerate(top) if row.filled >= usual), 0)
    is_spaced = [later.number > row.number + 1 for row, later in pairwise(rows[at : at + 4])]
    return at + 1 if rows[at].filled == 1 and is_spaced[:2] == [True, False] else at


def _require_an_item(
    row: TableRow, before: TableRow, header: TableRow, first: int, where: str, *, is_last: bool
) -> None:
    shown = one_line(", ".join(filter(None, row.cells)), 60)
    if any(row.cells[len(header.cells) :]):
        cause = f"{where} has more cells than the header has names: {shown}"
        raise ClewError(cause, "If a value has a comma in it, put it in quotation marks.")
    if not "".join(row.cells[first : first + 1]):
        raise ClewError(f"{where} has nothing under {header.cells[first]}: {shown}", "Fill it in, or delete the row.")
    if is_last and row.filled == 1 < header.filled and row.number > before.number + 1:
        raise ClewError(f"{where} may be an item, or a note under the table: {shown}", "Move it up, or delete it.")
