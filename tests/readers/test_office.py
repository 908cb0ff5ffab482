import base64
import io
import struct
import sys
import zipfile
import zlib
from datetime import datetime
from pathlib import Path

import docx
import openpyxl
import pptx
import pytest
from docx.oxml import parse_xml
from docx.oxml.ns import nsdecls
from PIL import Image
from pptx.chart.data import CategoryChartData, XyChartData
from pptx.enum.chart import XL_CHART_TYPE

from gfmrag import InputError
from gfmrag.models.encoder import MAX_TOKENS, count_tokens
from gfmrag.records import Table
from gfmrag.settings import MAX_READER_BYTES

LAKES = (("Lake", "Depth"), ("Orin", "40"), ("Ettrey", "12"))


def png():
    Image.new("RGB", (64, 64), "green").save(buffer := io.BytesIO(), "PNG")
    return io.BytesIO(buffer.getvalue())


def fill(table):
    for r, row in enumerate(LAKES):
        for c, text in enumerate(row):
            table.cell(r, c).text = text


def summary(documents):
    return [(d.kind, d.title, d.place, d.tables[0] if d.tables else d.text) for d in documents]


def test_word(read):
    file = docx.Document()
    file.core_properties.author = "Ilse Varn"
    file.add_heading("Lakes of Veldor", 0)
    file.add_heading("Depths (2024)", 1)
    changed = file.add_paragraph("They are ")
    for change in ("<w:del {}><w:r><w:delText>dry</w:delText>", "<w:ins {}><w:r><w:t>deep.</w:t>"):
        changed._p.append(parse_xml(f"{change.format(nsdecls('w'))}</w:r></{change[1:6]}>"))
    file.add_paragraph("Soundings", "Caption")
    fill(file.add_table(3, 2))
    file.add_heading("Views", 2)
    file.add_picture(png())
    file.add_paragraph("Figure 1. The pier")
    file.save("a.DOCX")
    documents, _ = read(Path("a.DOCX"))
    assert summary(documents) == [
        ("text", "Lakes of Veldor (Depths [2024])", "paragraph 3", "They are deep."),
        (
            "table",
            "Lakes of Veldor (Depths [2024])",
            "table 1",
            Table("Soundings", LAKES[0], LAKES[1:]),
        ),
        ("image", "Lakes of Veldor (Depths [2024], Views)", "paragraph 6", "Figure 1. The pier"),
    ]
    assert Path(documents[2].pictures[0]).read_bytes() == png().read()
    assert documents[0].metadata == (("author", "Ilse Varn"),)


def test_powerpoint(read):
    deck = pptx.Presentation()
    first, second, third = (deck.slides.add_slide(deck.slide_layouts[n]) for n in (1, 6, 5))
    first.shapes.title.text, first.placeholders[1].text = "Lakes", "They are deep."
    first.notes_slide.notes_text_frame.text = "Speak slowly."
    fill(second.shapes.add_table(3, 2, 0, 0, 99, 99).table)
    data = CategoryChartData()
    data.categories = ["Orin", "Ettrey"]
    data.add_series("Depth", (40, 12.5))
    second.shapes.add_chart(XL_CHART_TYPE.PIE, 0, 200, 99, 99, data)
    third.shapes.title.text = "Thanks"
    deck.save("talk.pptx")
    documents, _ = read(Path("talk.pptx"))
    assert summary(documents) == [
        ("text", "talk (Lakes)", "slide 1", "They are deep.\n\nSpeak slowly."),
        ("table", "talk", "slide 2", Table("", LAKES[0], LAKES[1:])),
        (
            "table",
            "talk",
            "slide 2",
            Table("", ("", "Depth"), (("Orin", "40"), ("Ettrey", "12.5"))),
        ),
        ("text", "talk", "slide 3", "Thanks"),
    ]
    assert [document.page for document in documents] == [1, 2, 2, 3]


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


def test_html_fetches_nothing_and_leaves_its_folder_alone(read, write, server):
    write("secret.png", png().read())
    page = f"""<meta charset=windows-1252><title>Zürich lakes</title>
        <script>var x</script><nav>Home</nav>
        <h2 id=d>Depths</h2><p>They are <b>de</b>ep.<!-- no --><br>And cold.
        <table><caption>Soundings</caption><tr><th rowspan=2>Lake<th colspan=2>Depth
        <tr><th>May<th>June<tr><td>Orin<td>40<td>41</table>
        <figure><img src="data:image/png;base64,{base64.b64encode(png().read()).decode()}">
        <figcaption>The pier</figcaption></figure>
        <img src="{server.url}/a.png" alt="A far map"><img src="../secret.png" alt="Not ours">"""
    server.verify_request = lambda *_: server.requests.append("fetched")
    documents, _ = read(write("site/a.html", page.encode("cp1252")))
    assert [(title, place) for _, title, place, _ in summary(documents)] == [
        ("Zürich lakes (Depths)", "#d")
    ] * 5
    table = Table("Soundings", ("Lake", "Depth May", "Depth June"), (("Orin", "40", "41"),))
    assert [each[3] for each in summary(documents)] == [
        "They are deep.\nAnd cold.",
        table,
        "The pier",
        "A far map",
        "Not ours",
    ]
    assert ([len(d.pictures) for d in documents[2:]], server.requests) == ([1, 0, 0], [])
    with pytest.raises(InputError, match="Save it as UTF-8"):
        read(write("b.html", "<p>Zürich".encode("cp1252")))


def test_json_lines(read, write):
    lines = [
        '\ufeff{"title": "Orin", "Text": "It is deep.", "metadata": {"year": 2024}}',
        "",
        '{"Lake": "Orin", "Depth": 40}',
    ]
    documents, _ = read(write("a.jsonl", "\r\n".join(lines)))
    assert summary(documents) == [
        ("text", "Orin", "line 1", "It is deep."),
        ("table", "a", "lines 3-3", Table("", LAKES[0], LAKES[1:2])),
    ]
    assert dict(documents[0].metadata)["year"] == "2024"
    with pytest.raises(InputError, match="line 2"):
        read(write("a.jsonl", '{"text": "a"}\n{"text": '))


@pytest.mark.parametrize(
    "text", ["Озеро Орин очень глубокое. " * 90, "北京是一座城市" * 200, "1,234.56 7.8 " * 300]
)
def test_every_passage_fits_the_encoder_and_nothing_is_lost(read, write, text):
    documents, _ = read(write("a.txt", text))
    assert max(count_tokens(document.content) for document in documents) <= MAX_TOKENS - 2
    assert "".join("".join(d.text for d in documents).split()) == "".join(text.split())


def test_over_limit_files_are_refused_and_the_rest_is_indexed(index, write):
    """Each would take gigabytes to read, and the reader's process has a cap on its memory."""
    for name, size in (("big.txt", 201 * 2**20), ("big.pdf", 3 * 2**30)):
        with write(f"docs/{name}", "").open("wb") as file:
            file.truncate(size)
    header = b"IHDR" + struct.pack(">IIBBBBB", 60_000, 60_000, 8, 2, 0, 0, 0)
    write(
        "docs/wide.png",
        png().read()[:12] + header + struct.pack(">I", zlib.crc32(header)) + png().read()[33:],
    )
    with zipfile.ZipFile("docs/bomb.docx", "w") as archive:
        archive.writestr("word/document.xml", "")
        archive.infolist()[0].file_size = 4_000_000_000
    write("docs/locked.xlsx", bytes.fromhex("d0cf11e0a1b11ae1") + bytes(600))
    write("docs/~$lock.docx", "")
    write("docs/z.html", "<p>This is fine.")
    expected = {
        "big.pdf": "is over 2,048 MB",
        "big.txt": "is over 200 MB",
        "bomb.docx": "unpacks to 3,814 MB",
        "locked.xlsx": "is encrypted",
        "wide.png": "60,000 x 60,000 pixels",
    }
    book = openpyxl.Workbook()
    book.active["A1"] = book.active["ZZ1000000"] = "corner"
    book.save("docs/sparse.xlsx")
    expected["sparse.xlsx"] = "spans over 30,000,000 cells"
    *failed, fine = index.add("docs")
    assert {
        Path(r.source).name for r in failed if expected[Path(r.source).name] in r.message
    } == set(expected)
    assert ({report.status for report in failed}, fine.status) == ({"failed"}, "added")


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux can limit another process")
@pytest.mark.own_reader
def test_a_reader_that_runs_out_of_memory_or_dies_stops_no_other_file(read, write, reader_process):
    import resource

    small = write("small.html", "<p>Fine.")
    read(small)
    worker = reader_process._process
    assert resource.prlimit(worker.pid, resource.RLIMIT_DATA) == (MAX_READER_BYTES,) * 2
    resource.prlimit(worker.pid, resource.RLIMIT_DATA, (2**20, 2**20))
    with pytest.raises(InputError, match="GB of memory"):
        read(write("large.html", "<p>A paragraph." * 3_000_000))
    assert read(small)[0][0].text == "Fine."
    reader_process._process.kill()
    reader_process._process.wait()
    assert read(small)[0][0].text == "Fine."


def test_captions_above_their_pictures(read):
    file = docx.Document()
    for number in (1, 2):
        file.add_paragraph(f"Figure {number}: A pier")
        file.add_picture(png())
    file.save("a.docx")
    assert [(d.text, d.place) for d in read(Path("a.docx"))[0]] == [
        ("Figure 1: A pier", "paragraph 2"),
        ("Figure 2: A pier", "paragraph 4"),
    ]


def test_charts_of_dates_and_of_points(read):
    deck, dated, points = pptx.Presentation(), CategoryChartData(), XyChartData()
    dated.categories = [datetime(2024, 1, 1)]
    dated.add_series("Depth", [1234567890123456])
    points.add_series("Orin").add_data_point(3, 4.5)
    shapes = deck.slides.add_slide(deck.slide_layouts[6]).shapes
    shapes.add_chart(XL_CHART_TYPE.LINE, 0, 0, 9, 9, dated)
    shapes.add_chart(XL_CHART_TYPE.XY_SCATTER, 0, 20, 9, 9, points)
    deck.save("a.pptx")
    rows = [document.tables[0].rows for document in read(Path("a.pptx"))[0]]
    assert rows == [(("2024-01-01", "1234567890123456"),), (("Orin", "3", "4.5"),)]


def test_html_keeps_folded_headings_powers_and_pictures_in_tables(read, write):
    page = "<title>Help</title><h2><button>Refunds</button></h2><p>Up to 10<sup>6</sup>."
    table = "<table><tr><td>A<td>B<tr><td>C<td>D<img alt='A red pier'></table>"
    documents, _ = read(write("a.html", page + table))
    assert summary(documents)[0] == ("text", "Help (Refunds)", None, "Up to 10^6.")
    assert documents[-1].text == "A red pier"


def test_notes_above_a_header_are_not_the_header(read, write):
    (document,), _ = read(
        write("a.csv", "Staff\nBy,Ann\n\nName,Role,City\nBo,Cook,Orin\nAl,Mate,Quillon")
    )
    assert document.tables[0].columns == ("Name", "Role", "City")


def test_a_passage_s_own_subject_is_not_called_the_file_s_title(index, write):
    write("d/a.html", "<title>Harbour Report</title><p>Orin Pier was built by Halden Works.")
    write("d/b.html", "<title>Halden Works</title><p>It was founded by Ilse Varn.")
    index.add("d")
    steps = index.search("Who founded the firm that built Orin Pier?").paths[0].steps
    assert [(step.from_, step.to) for step in steps] == [
        ("Orin Pier", "Halden Works"),
        ("Halden Works", "Ilse Varn"),
    ]
