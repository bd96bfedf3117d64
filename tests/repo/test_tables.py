"""A list, in each way that people and spreadsheets save one."""

import pytest

from clew.base.errors import ClewError
from clew.repo import tables

from support.documents import xlsx

WANTED = [("Austin", "Hall, East"), ("São Paulo", "Galpão")]
CSV = 'City,Venue\nAustin,"Hall, East"\nSão Paulo,Galpão\n'
SEMICOLONS = "City;Venue\r\nAustin;Hall, East\r\nSão Paulo;Galpão\r\n"
ROWS = [["City", "Venue"], *map(list, WANTED)]


@pytest.fixture
def read(tmp_path):
    def read(content, name="l.csv", sheet=""):
        (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
        return tables.read(tmp_path, name + sheet, {"venue"})

    return read


def pairs(table):
    return [(item.name, item.columns.get("venue")) for item in table.items]


@pytest.mark.parametrize(
    "content",
    [
        CSV,
        CSV.rstrip(),
        CSV.encode("utf-8-sig"),
        CSV.replace("\n", "\r"),
        CSV.replace("\n", "\r\r\n"),
        CSV.replace("ã", "a\u0303"),
        CSV.replace("\n", ",,\n") + ",,,\n",
        CSV.replace("Hall, ", "Hall,\n"),
        CSV.replace("Venue", " VENUE ").replace("Austin,", "Austin\xa0, "),
        "Our tour,\n,\n" + CSV + "Total,2\n",
        SEMICOLONS,
        f"```csv\n{CSV}```\n",
        "sep=;\r\n" + SEMICOLONS,
        SEMICOLONS.replace(";", "\t").encode("utf-16"),
        '"City","Venue"\n"Austin","Hall, East"\n\n"São Paulo","Galpão"',
    ],
    ids=range(15),
)
def test_every_csv_gives_the_same_items(read, content):
    assert pairs(read(content)) == WANTED


@pytest.mark.parametrize("rows", [ROWS, [["Our tour"], [], *ROWS], [[None, *row] for row in ROWS]])
def test_every_sheet_gives_the_same_items(read, rows):
    assert pairs(read(xlsx(Empty=[], Tour=rows), "l.xlsx")) == WANTED


@pytest.mark.parametrize(
    "content",
    [
        "Austin\nSão Paulo",
        "\ufeffAustin \r\n\r\nSão Paulo\r\n",
        "# Cities\n- Austin\n- São Paulo",
        "1. Austin\n2) São Paulo",
    ],
)
def test_every_text_file_gives_the_same_items(read, content):
    assert [item.name for item in read(content, "l.txt").items] == ["Austin", "São Paulo"]


def test_another_sheet_is_named_and_can_be_chosen(read):
    book = xlsx(Old=[["City"], ["Rome"]], New=ROWS)
    assert "Only the sheet Old" in read(book, "l.xlsx").remarks[0]
    assert pairs(read(book, "l.xlsx", "#new")) == WANTED


@pytest.mark.parametrize(
    ("value", "form", "shown"),
    [
        (2134, "00000", "02134"),
        (7.0, "General", "7"),
        (0.125, "0%", "13%"),
        (100 / 3, "0.00", "33.33"),
        (-1234.5, '"$"#,##0.00_);[Red]("$"#,##0.00)', "-$1,234.50"),
        (5, "#,##0.00\\ [$€-407]", "5.00 €"),
        (1500, "0.00E+00", "1500"),
    ],
)
def test_a_number_reads_as_the_sheet_shows_it(read, value, form, shown):
    def change(book):
        book["S"]["A2"].number_format = form

    assert read(xlsx(change, S=[["Code"], [value]]), "l.xlsx").items[0].name == shown


@pytest.mark.parametrize(
    ("content", "name", "cause"),
    [
        (CSV.encode("cp1252"), "l.csv", "l.csv:3: this is not valid UTF-8"),
        (CSV.replace('"', ""), "l.csv", "line 2 has more cells than the header"),
        (CSV.replace('East"', "East"), "l.csv", "l.csv:2: a quotation mark here is never closed"),
        (CSV.replace("Austin", ""), "l.csv", "line 2 has nothing under City"),
        (CSV + "\nAsk Finance first\n", "l.csv", "may be an item, or a note"),
        ("City,Venue,venue\na,b,c\n", "l.csv", "two columns are called venue"),
        (SEMICOLONS.replace(";", "\t"), "l.txt", "this line has columns"),
        (xlsx(S=[["City"], ["=B1"]]), "l.xlsx", "formula in A2 has no saved value"),
        (b"\xd0\xcf\x11\xe0", "l.xls", "does not read .xls"),
        ('["Austin"]', "l.json", "not a list that clew reads"),
    ],
    ids=range(10),
)
def test_anything_else_names_its_cause(read, content, name, cause):
    with pytest.raises(ClewError) as raised:
        read(content, name)
    assert cause in raised.value.cause and raised.value.fix
