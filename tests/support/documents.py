"""Small PDF and Office files, made on the spot."""

import io
import zipfile

import openpyxl
import pptx

SCAN = None
"""A page that is one picture."""
_PICTURE = "q 612 0 0 792 0 0 cm BI /W 1 /H 1 /BPC 8 /CS /G ID x EI Q"
_SCHEMAS = "http://schemas.openxmlformats.org"


def pdf(*pages, password=False):
    """Each page is its text. A form feed in it starts a second column."""
    parts = ["<</Type/Catalog/Pages 2 0 R>>", "", "<</Type/Font/Subtype/Type1/BaseFont/Helvetica>>"]
    for text in pages:
        drawn = _PICTURE if text is SCAN else " ".join(_column(*each) for each in enumerate(text.split("\f")))
        parts.append(f"<</Length {len(drawn)}>>stream\n{drawn}\nendstream")
        page = f"/MediaBox[0 0 612 792]/Resources<</Font<</F 3 0 R>>>>/Contents {len(parts)} 0 R"
        parts.append(f"<</Type/Page/Parent 2 0 R{page}>>")
    parts[1] = f"<</Type/Pages/Count {len(pages)}/Kids[{' '.join(f'{5 + 2 * n} 0 R' for n in range(len(pages)))}]>>"
    lock = f"/Encrypt<</Filter/Standard/V 1/R 2/P -4/O({'o' * 32})/U({'u' * 32})>>/ID[(a)(a)]" if password else ""
    file, offsets = "%PDF-1.4\n", []
    for number, part in enumerate(parts, 1):
        offsets.append(f"{len(file):010} 00000 n \n")
        file += f"{number} 0 obj\n{part}\nendobj\n"
    index = f"xref\n1 {len(parts)}\n{''.join(offsets)}trailer<</Size {len(parts) + 1}/Root 1 0 R{lock}>>"
    return f"{file}{index}\nstartxref\n{len(file)}\n%%EOF".encode("latin-1")


def _column(number, text):
    lines = " ".join(f"({line}) '" for line in text.split("\n"))
    return f"BT /F 10 Tf 12 TL {40 + 290 * number} 740 Td {lines} ET"


def docx(*paragraphs):
    body = "".join(f"<p><r><t>{text}</t></r></p>" for text in paragraphs)
    data = io.BytesIO()
    with zipfile.ZipFile(data, "w") as archive:
        document = f'<document xmlns="{_SCHEMAS}/wordprocessingml/2006/main"><body>{body}</body></document>'
        archive.writestr("word/document.xml", document)
    return data.getvalue()


def slides(*titles_and_notes):
    deck = pptx.Presentation()
    for title, notes in titles_and_notes:
        slide = deck.slides.add_slide(deck.slide_layouts[0])
        slide.shapes.title.text, slide.notes_slide.notes_text_frame.text = title, notes
    return _saved(deck)


def xlsx(change=lambda book: None, **sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for title, rows in sheets.items():
        sheet = book.create_sheet(title)
        for row in rows:
            sheet.append(row)
    change(book)
    return _saved(book)


def _saved(document):
    document.save(data := io.BytesIO())
    return data.getvalue()
