import re
import struct
import zipfile
from datetime import datetime
from pathlib import Path

import openpyxl
import pytest
from openpyxl.cell.rich_text import CellRichText, TextBlock
from openpyxl.cell.text import InlineFont
from openpyxl.comments import Comment
from openpyxl.drawing.image import Image
from openpyxl.styles import Font

from gfmrag import InputError
from gfmrag.records import Link, Table
from readers.samples import LAKES, png, summary


def test_excel_as_people_save_it(read):
    book = openpyxl.Workbook()
    sheet = book.active
    sheet.title = "Озёра 2024"
    rows = [
        ["Our lakes"],
        [],
        ["Lake", "Depth", "Depth"],
        ["Orin", 40, 0.1 + 0.2],
        [],
        [None, 12.0, datetime(2024, 5, 1)],
    ]
    for row in [[], *rows, [], ["Piers"], ["Pier", "Length"], ["北京", 210]]:
        sheet.append([None, *row])
    sheet.merge_cells("B5:B7")
    book.create_sheet("Old").append(["secret"])
    book["Old"].sheet_state = "hidden"
    book.create_sheet("Empty")
    book.save("lakes.XLSX")
    documents, warnings = read(Path("lakes.XLSX"))
    lakes = Table(
        "Our lakes",
        ("Lake", "Depth", "Depth"),
        (("Orin", "40", "0.3"), ("Orin", "12", "2024-05-01")),
    )
    assert summary(documents) == [
        ("table", "lakes (Озёра 2024)", "'Озёра 2024'!B5:D7", lakes),
        (
            "table",
            "lakes (Озёра 2024)",
            "'Озёра 2024'!B11:C11",
            Table("Piers", ("Pier", "Length"), (("北京", "210"),)),
        ),
    ]
    assert warnings == ["The hidden sheet Old was left out."]


def write_ods(tables, styles=""):
    names = ("office", "table", "text", "style", "draw", "xlink", "dc")
    spaces = " ".join(f'xmlns:{n}="urn:oasis:names:tc:opendocument:xmlns:{n}:1.0"' for n in names)
    with zipfile.ZipFile("lakes.ods", "w") as file:
        file.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
        file.writestr(
            "content.xml",
            f"<office:document-content {spaces}><office:automatic-styles>{styles}"
            f"</office:automatic-styles><office:body>{tables}</office:body>"
            "</office:document-content>",
        )
    return Path("lakes.ods")


def ods_cell(text, attributes="", more=""):
    return f"<table:table-cell {attributes}>{more}<text:p>{text}</text:p></table:table-cell>"


def ods_row(*cells, attributes=""):
    written = (cell if cell.startswith("<table:") else ods_cell(cell) for cell in cells)
    return f"<table:table-row {attributes}>{''.join(written)}</table:table-row>"


def rows_of(documents):
    return [row for document in documents for table in document.tables for row in table.rows]


def rewrite(name, change):
    with zipfile.ZipFile(name) as old:
        parts = {part: old.read(part).decode() for part in old.namelist()}
    with zipfile.ZipFile(name, "w", zipfile.ZIP_DEFLATED) as new:
        for part, text in parts.items():
            new.writestr(part, change(text))
    return Path(name)


def saved(book):
    book.save("a.xlsx")
    return Path("a.xlsx")


def workbook(*rows):
    book = openpyxl.Workbook()
    for row in rows:
        book.active.append(row)
    return book


def test_ods(read):
    rows = "".join(ods_row(*row) for row in LAKES)
    assert summary(read(write_ods(f'<table:table table:name="A">{rows}</table:table>'))[0]) == [
        ("table", "lakes (A)", "A!A2:B3", Table("", LAKES[0], LAKES[1:]))
    ]


def test_ods_as_it_is_displayed(read):
    style = '<style:style style:name="{}"><style:{}-properties style:{}/></style:style>'
    styles = style.format("up", "text", 'text-position="super 58%"')
    styles += style.format("out", "text", 'text-line-through-type="single"')
    styles += style.format("off", "table", 'display="false"')
    span = '<text:span text:style-name="{}">{}</text:span>'
    note = "<office:annotation><dc:creator>Ann</dc:creator><text:p>Low</text:p></office:annotation>"
    rows = [
        ods_row("Item", "Value"),
        ods_row("Rate", ods_cell("4.5%", 'office:value="0.045"', note)),
        ods_row("Day", ods_cell("03/09/24", 'office:date-value="2024-03-09"')),
        ods_row("Cells", "10" + span.format("up", 6)),
        ods_row('<text:a xlink:href="fees.md">Fee</text:a>', span.format("out", 90) + "80"),
        ods_row("Old", "1", attributes='table:visibility="collapse"'),
        ods_row("Kept", "2", attributes='table:visibility="filter"'),
        ods_row("Sum", '<table:table-cell table:formula="of:=1+1"/>'),
        ods_row("<table:table-cell/>", attributes='table:number-rows-repeated="1048000"'),
    ]
    tables = f'<table:table table:name="A">{"".join(rows)}</table:table>'
    tables += f'<table:table table:name="B" table:style-name="off">{rows[1]}</table:table>'
    (table, comment), warnings = read(write_ods(tables, styles))
    values = ["4.5%", "2024-03-09", "10^6", "80", "2", ""]
    assert ([row[1] for row in rows_of([table])], table.links) == (
        values,
        (Link("Fee", "fees.md"),),
    )
    assert comment.text == "Ann: Comment on B2 (Rate): Low"
    assert len(warnings) == 4


def test_repeats_cannot_make_a_small_file_huge(read):
    row = ods_row("word", "word", attributes='table:number-rows-repeated="1000000"')
    with pytest.raises(InputError, match="repeats its cells"):
        read(write_ods(f"<table:table>{row}</table:table>"))


@pytest.mark.parametrize("is_strict", [False, True])
def test_cells_read_as_they_are_displayed(is_strict, read):
    power = CellRichText("10", TextBlock(InlineFont(vertAlign="superscript"), "6"))
    mended = CellRichText(TextBlock(InlineFont(strike=True), "90"), "80")
    book = workbook([*"ABCDEFG"], [0.045, 731, 5, power, mended, 70, "m"])
    for cell, code in zip(book.active[2], ("0.0%", "00000", '"£"0.00'), strict=False):
        cell.number_format = code
    book.active["F2"].font, book.active["G2"].font = Font(strike=True), Font(name="Symbol")
    usual = r"http://schemas.openxmlformats.org/(spreadsheetml|officeDocument)/2006/"
    strict = r"http://purl.oclc.org/ooxml/\1/" if is_strict else r"\g<0>"
    documents, warnings = read(rewrite(saved(book), lambda text: re.sub(usual, strict, text)))
    assert rows_of(documents) == [("4.5%", "00731", "£5.00", "10^6", "80", "", "µ")]
    assert warnings == ["Left out: struck-out text."]


def test_hidden_rows_and_columns_are_left_out_but_filtered_rows_are_not(read):
    rows = [[name, "x", "secret", "Veldor", "y"] for name in ("Orin", "Sarn", "Old", "Kell")]
    sheet = (book := workbook(["Lake", "A", "Cost", "Town", "B"], *rows)).active
    sheet.column_dimensions["C"].hidden = True
    sheet.row_dimensions[2].hidden = sheet.row_dimensions[4].hidden = True
    sheet.auto_filter.ref = "A1:E3"
    sheet.auto_filter.add_filter_column(0, ["Sarn"])
    (document,), warnings = read(saved(book))
    assert rows_of([document]) == [(name, "x", "Veldor", "y") for name in ("Orin", "Sarn", "Kell")]
    assert document.place == "Sheet!A2:E5"
    assert warnings == ["Left out: hidden columns.", "Left out: hidden rows."]


@pytest.mark.parametrize(
    ("value", "shown", "said"), [("", "", "no saved value"), ("0", "", "as 0"), ("5", "5", "")]
)
def test_a_formula_that_was_never_calculated_is_reported(value, shown, said, read):
    path = saved(workbook(["Item", "Cost"], ["Sum", "=2+3"]))
    rewrite(path, lambda text: re.sub("<v ?/>|<v></v>", f"<v>{value}</v>", text))
    documents, warnings = read(path)
    assert rows_of(documents) == [("Sum", shown)]
    assert [said in warning for warning in warnings] == [True] * bool(said)


def test_links_comments_pictures_and_footers(read):
    sheet = (book := workbook(["Lake", "Depth"], ["Orin", 40])).active
    sheet["A2"].hyperlink = "https://example.org/orin"
    sheet["B2"].comment = Comment("Sounded in May.", "Ann")
    sheet.add_image(Image(png()), "D2")
    for each in (sheet, book.create_sheet("Other")):
        each.oddFooter.left.text, each.oddFooter.right.text = "&BDraft 3", "Page &P of &N"
    (table, picture, notes), _ = read(saved(book))
    assert table.links == (Link("Orin", "https://example.org/orin"),)
    assert (picture.place, len(picture.pictures)) == ("Sheet!D2", 1)
    assert notes.text == "Ann: Comment on B2 (Orin): Sounded in May.\n\nDraft 3"


def test_a_merged_header_over_a_hidden_column(read):
    rows = ["Firm", 2023, None, 2024], [None, *["Sales", "Profit"] * 2], ["Sable", 1, 2, 3, 4]
    sheet = (book := workbook(*rows)).active
    for cells in ("A1:A2", "B1:C1", "D1:E1"):
        sheet.merge_cells(cells)
    sheet.column_dimensions["B"].hidden = True
    columns = ("Firm", "2023 Profit", "2024 Sales", "2024 Profit")
    assert read(saved(book))[0][0].tables == (Table("", columns, (("Sable", "2", "3", "4"),)),)


XML_2003 = """<?xml version="1.0"?><Workbook xmlns="urn:x" xmlns:ss="urn:x"><Styles>
<Style ss:ID="p"><NumberFormat ss:Format="0.0%"/></Style></Styles><Worksheet ss:Name="A"><Table>
<Row><Cell><Data>Loan</Data></Cell><Cell ss:Index="3"><Data>Rate</Data></Cell></Row>
<Row ss:Hidden="1"><Cell><Data>Old</Data></Cell></Row><Row><Cell><Data>Mill</Data></Cell><Cell/>
<Cell ss:StyleID="p"><Data ss:Type="Number">0.045</Data></Cell></Row></Table></Worksheet>
</Workbook>"""
HTML = "<table><tr><td>Loan<td>Rate<tr><td>Mill<td>4.5%</table>"


@pytest.mark.parametrize(
    "content",
    [
        XML_2003,
        HTML,
        HTML.encode("utf-16"),
        f"MIME-Version: 1.0\nContent-Type: text/html\n\n{HTML}",
        "Loan\tRate\r\nMill\t4.5%\r\n".encode("utf-16"),
    ],
)
def test_what_programs_export_as_xls(content, write, read):
    (document,), _ = read(write("a.xls", content))
    assert document.tables == (Table("", ("Loan", "Rate"), (("Mill", "4.5%"),)),)


def biff(*records):
    return b"".join(struct.pack("<HH", code, len(data)) + data for code, data in records)


def test_excel_97(write, read):
    start = [(0x809, struct.pack("<HHHH8x", 0x600, kind, 0, 1997)) for kind in (5, 16)]
    font = 0x31, struct.pack("<5H4x", 200, 0, 0, 400, 0) + b"\x01\0A"
    styles = [(0xE0, struct.pack("<HHH14x", 0, code, 0xFFF5)) for code in (0, 10)]
    head, end = biff(start[0], font, *styles), biff((10, b""))
    listed = biff((0x85, struct.pack("<IH", len(head) + 17, 0) + b"\x01\0A"))
    words = enumerate([b"Loan", b"Rate", b"Mill"])
    cells = [(0x204, struct.pack("<4Hx", *divmod(n, 2), 0, 4) + word) for n, word in words]
    cells += [(0x203, struct.pack("<3Hd", 1, 1, 1, 0.045)), (0x14, b"\x07\0\0&CDraft")]
    (table, header), _ = read(write("a.xls", head + listed + end + biff(start[1], *cells) + end))
    assert (rows_of([table]), header.text) == ([("Mill", "4.50%")], "Draft")


def test_a_value_in_row_5000_is_found_with_its_header(index):
    book = openpyxl.Workbook()
    book.active.append(["Part", "Supplier"])
    for n in range(2, 5_201):
        book.active.append([f"P{n}", "Quillon Forge" if n == 5_000 else "Orin"])
    book.save("parts.xlsx")
    index.add("parts.xlsx")
    answer = index.ask("Who is the supplier of P5000?")
    first, last = (int(end[1:]) for end in answer.hits[0].place.removeprefix("Sheet!").split(":"))
    assert (answer.answer, first <= 5_000 <= last) == ("Quillon Forge", True)
    assert "Columns: Part | Supplier" in answer.hits[0].text


SHIPS = "Ship,Captain,Port/Tern,Ann,Orin/Gull,Bo,Kell/Auk,Cy,Sarn/Skua,Di,Veldor/Eider,Ed,Ettrey"


@pytest.mark.parametrize(
    ("table", "bold"),
    [
        (SHIPS, ["A"]),
        (SHIPS, [1, 2]),
        (SHIPS, [1, 4]),
        ("Ship,Tons,Crew/Tern,12,4/Gull,14,5", ["A"]),
        ("Ship,Tons/Tern,12/Gull,14", ["A"]),
        ("Ship,Captain/Tern,Ann/Gull,Bo", ["A"]),
    ],
)
def test_bold_type_alone_changes_no_shape(read, table, bold):
    book, rows = openpyxl.Workbook(), [tuple(row.split(",")) for row in table.split("/")]
    for row in rows:
        book.active.append(row)
    for cell in (cell for line in bold for cell in book.active[line]):
        cell.font = Font(bold=True)
    book.save("a.xlsx")
    (document,), _ = read(Path("a.xlsx"))
    assert document.tables == (Table("", rows[0], tuple(rows[1:])),)


def test_a_currency_format_given_by_its_number_keeps_its_sign(read):
    book = openpyxl.Workbook()
    for row in (["Item", "Price"], ["Rope", 1200.5]):
        book.active.append(row)
    book.active["B2"].number_format = '"$"#,##0.00_);("$"#,##0.00)'
    book.save("a.xlsx")
    assert rows_of(read(Path("a.xlsx"))[0]) == [("Rope", "$1,200.50")]


def test_rows_that_are_written_out_are_read_however_well_they_pack(read):
    row = ods_row("Rope", "Delivered in full. " * 100)
    documents, _ = read(write_ods(f'<table:table table:name="A">{row * 1_500}</table:table>'))
    assert sum(len(each.text) for each in documents) > 2_800_000
