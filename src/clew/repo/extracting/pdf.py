"""A PDF's text, page by page, in the order in which the file draws it. That is column by column in nearly all."""

import re
import threading
from contextlib import closing

import pypdfium2
from pypdfium2 import raw

from clew.base.errors import ClewError
from clew.repo.extracting.gaps import PICTURE_ONLY

MAX_PAGES = 5_000
_FEWEST_LETTERS = 100
"""A page that is mostly a picture, with fewer letters than this, is a scan. It may have a stamp or a footer."""
_WORD_OR_NUMBER = re.compile(r"\b(?:[A-ZÀ-Þ]?[a-zß-ÿ]{2,}|[A-Z]{3,}|\d+)\b|[^\W\x00-\xff]")
_FEWEST_IN_WORDS = 0.35
_OCR = "Add a text layer with an OCR tool, such as `ocrmypdf --force-ocr`, or use a copy that has one."
_ONE_AT_A_TIME = threading.Lock()  # PDFium may not be called from two threads at once.


def text_of(data: bytes, name: str, _suffix: str) -> str:
    with _ONE_AT_A_TIME:
        try:
            with closing(pypdfium2.PdfDocument(data)) as document:
                if len(document) > MAX_PAGES:
                    raise ClewError(f"{name} has more than {MAX_PAGES:,} pages.", "Split it into smaller files.")
                pages = [_page(document, number) for number in range(len(document))]
        except pypdfium2.PdfiumError as error:
            if error.err_code in (raw.FPDF_ERR_PASSWORD, raw.FPDF_ERR_SECURITY):
                raise ClewError(f"{name} is encrypted.", "Save a copy that has no password.") from None
            raise ClewError(f"{name} is damaged, or is not a PDF.", "Download it or export it again.") from None
    whole = "".join(text for text, _ in pages)
    if not whole.strip() or (all(is_scan for _, is_scan in pages) and len(pages) > 1):
        raise ClewError(f"{name} has no text, so it is probably a scan.", _OCR)
    if _is_garbled(whole):
        raise ClewError(f"{name} has fonts that do not say which letters they show, so its text is garbled.", _OCR)
    return "".join(
        f"[Page {number}]\n{PICTURE_ONLY if is_scan else ''}{text.strip()}\n\n"
        for number, (text, is_scan) in enumerate(pages, 1)
    )


def _page(document: pypdfium2.PdfDocument, number: int) -> tuple[str, bool]:
    """Its text, and whether it seems to be a scan."""
    with closing(document[number]) as page, closing(page.get_textpage()) as layer:
        # PDFium joins a line that ends in a hyphen to the next, and leaves one of these characters there.
        text = re.sub("[\x02\ufffe]", "-\n", layer.get_text_bounded())
        is_bare = sum(map(str.isalpha, text)) < _FEWEST_LETTERS
        return text, is_bare and any(_covers_most_of(each, page) for each in page.get_objects([raw.FPDF_PAGEOBJ_IMAGE]))


def _covers_most_of(picture: pypdfium2.PdfObject, page: pypdfium2.PdfPage) -> bool:
    left, bottom, right, top = picture.get_bounds()
    return bool(2 * (right - left) * (top - bottom) > page.get_width() * page.get_height())


def _is_garbled(text: str) -> bool:
    """Words and numbers make up much of any real text, even one that is full of formulas or tables."""
    sample = text[:200_000]
    marks = len("".join(sample.split()))
    return marks > 10 * _FEWEST_LETTERS and sum(map(len, _WORD_OR_NUMBER.findall(sample))) < _FEWEST_IN_WORDS * marks
