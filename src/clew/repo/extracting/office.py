"""The text of Word, PowerPoint and Excel files."""

import datetime
import io
import re
import warnings
import zipfile
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager
from decimal import ROUND_HALF_UP, Context, Decimal
from itertools import chain
from typing import Any

import mammoth
import openpyxl
import pptx

from clew.base.errors import ClewError
from clew.repo.extracting.web import visible_text

_MAX_UNPACKED_BYTES = 500_000_000
_OLD_CONTAINER = b"\xd0\xcf\x11\xe0"
"""Office wraps an encrypted file in the container that its formats had before 2007."""


def text_of(data: bytes, name: str, suffix: str) -> str:
    if suffix == ".xlsx":
        sheets = sheets_of(data, name).items()
        text = "\n".join(f"[Sheet {title}]\n{_as_lines(rows)}" for title, rows in sheets if any(map(any, rows)))
    else:
        with _opening(data, name) as file:
            text = _word(file) if suffix == ".docx" else _slides(file)
    if not re.sub(r"\[Slide \d+\]", "", text).strip():
        raise ClewError(f"{name} has no text.", "If its words are in pictures, type them out or use an OCR tool.")
    return text


def sheets_of(data: bytes, name: str) -> dict[str, list[list[str]]]:
    """The rows of each sheet that is not hidden, with values as the sheet shows them."""
    with _opening(data, name) as file, closing(openpyxl.load_workbook(file, read_only=True, data_only=True)) as book:
        found = {}
        for sheet in (sheet for sheet in book.worksheets if sheet.sheet_state == "visible"):
            sheet.reset_dimensions()  # Some programs state a size that is too small.
            found[" ".join(sheet.title.split())] = [list(map(_shown, row)) for row in sheet.iter_rows()]
        return found


def formula_without_value(data: bytes, name: str, title: str) -> str | None:
    """The first such cell of a sheet. A file that a script wrote has formulas that nothing has worked out yet."""
    with _opening(data, name) as file:
        books = [openpyxl.load_workbook(file, read_only=True, data_only=is_saved) for is_saved in (False, True)]
        sheets = [next(each for each in book.worksheets if " ".join(each.title.split()) == title) for book in books]
        for written, saved in zip(*(chain.from_iterable(sheet.iter_rows()) for sheet in sheets), strict=True):
            if written.data_type == "f" and saved.value is None and saved.data_type == "n":
                return str(written.coordinate)
    return None


@contextmanager
def _opening(data: bytes, name: str) -> Iterator[io.BytesIO]:
    if data.startswith(_OLD_CONTAINER):
        cause = f"{name} is encrypted, or is in a format from before 2007."
        raise ClewError(cause, "Open it, and save a copy that has no password.")
    try:
        with zipfile.ZipFile(io.BytesIO(data)) as archive:
            if sum(part.file_size for part in archive.infolist()) > _MAX_UNPACKED_BYTES:
                cause = f"{name} unpacks to more than {_MAX_UNPACKED_BYTES // 1_000_000} MB."
                raise ClewError(cause, "Split it into smaller files.")
        with warnings.catch_warnings(action="ignore"):  # They are about styles and extensions, which are not read.
            yield io.BytesIO(data)
    except ClewError:
        raise
    except Exception:  # These libraries pass on whatever a damaged file makes their parsers raise.
        raise ClewError(f"{name} is damaged, or is not what its name says.", "Open it, and save it again.") from None


def _word(file: io.BytesIO) -> str:
    """By way of HTML, which is how the library gives headings, tables, text boxes and footnotes."""
    no_picture = mammoth.images.img_element(lambda _image: {})
    return visible_text(mammoth.convert_to_html(file, convert_image=no_picture, include_embedded_style_map=False).value)


def _slides(file: io.BytesIO) -> str:
    parts = []
    for number, slide in enumerate(pptx.Presentation(file).slides, 1):
        notes = slide.notes_slide.notes_text_frame if slide.has_notes_slide else None
        texts = [*_shapes(slide.shapes), *([f"Notes: {notes.text}"] if notes and notes.text.strip() else [])]
        parts.append("\n".join([f"[Slide {number}]", *filter(str.strip, texts), ""]).replace("\v", "\n"))
    return "\n".join(parts)


def _shapes(shapes: Iterable[Any]) -> Iterator[str]:
    for shape in shapes:
        if hasattr(shape, "shapes"):
            yield from _shapes(shape.shapes)
        elif shape.has_text_frame:
            yield shape.text_frame.text
        elif getattr(shape, "has_table", False):
            yield _as_lines([cell.text for cell in row.cells] for row in shape.table.rows).rstrip()
        elif getattr(shape, "has_chart", False) and shape.chart.has_title:
            yield f"Chart: {shape.chart.chart_title.text_frame.text}"


def _as_lines(rows: Iterable[list[str]]) -> str:
    return "".join(" | ".join(" ".join(cell.split()) for cell in row).rstrip(" |") + "\n" for row in rows if any(row))


def _shown(cell: Any) -> str:
    """A number has the digits, separators and sign of its format. A date is always written year first."""
    value, form = cell.value, cell.number_format or ""
    if isinstance(value, datetime.datetime) and value.time() == datetime.time():
        return value.date().isoformat()
    if isinstance(value, bool):
        return str(value).upper()
    if not isinstance(value, int | float):
        return "" if value is None else str(value)
    plain_form = re.sub(r'\[\$([^\]-]*)[^\]]*\]|[_*].|\[[^\]]*\]|["\\]', lambda part: part[1] or "", form.split(";")[0])
    if not (parts := re.fullmatch(r"([^#0?,]*)([#,]*)(0+)(?:\.(0+))?([^#0?,]*)", plain_form.strip())):
        return f"{value:.15g}"
    before, groups, digits, decimals, after = parts.groups("")
    exact = Decimal(str(value)) * (100 if "%" in after else 1)
    rounded = exact.quantize(Decimal(f"1.{decimals}"), ROUND_HALF_UP, Context(prec=400))
    number = f"{abs(rounded):,f}" if "," in groups else f"{abs(rounded):f}".zfill(len(digits))
    return f"{'-' if rounded < 0 else ''}{before}{number}{after}"
