import zipfile
from datetime import datetime
from pathlib import Path

import openpyxl

from gfmrag.records import Table
from readers.samples import LAKES, summary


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


def test_ods(read):
    cell = '<table:table-cell office:value-type="string"><text:p>{}</text:p></table:table-cell>'
    rows = "".join(
        f"<table:table-row>{''.join(map(cell.format, row))}</table:table-row>" for row in LAKES
    )
    with zipfile.ZipFile("lakes.ods", "w") as file:
        file.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
        file.writestr("META-INF/manifest.xml", "<manifest:manifest/>")
        file.writestr(
            "content.xml",
            f'<office:body><table:table table:name="A">{rows}</table:table></office:body>',
        )
    assert summary(read(Path("lakes.ods"))[0]) == [
        ("table", "lakes (A)", "A!A2:B3", Table("", LAKES[0], LAKES[1:]))
    ]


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
