import inspect
import json
import sys

import pytest
from PIL import Image, PngImagePlugin

from gfmrag import InputError, WorkerError
from gfmrag.readers import walk
from gfmrag.readers.chunks import PASSAGE_CHARACTERS
from gfmrag.readers.walk import find_sources
from gfmrag.records import Table

COLUMNS, ROWS = ("Lake", "Depth"), (("Orin", "40"), ("Ettrey", "12"))


@pytest.mark.parametrize(
    "saved",
    [
        "Lake,Depth\nOrin,40\nEttrey,12\n",
        "\ufeffLake,Depth\r\nOrin,40\r\nEttrey,12",
        "Lake,Depth\rOrin,40\rEttrey,12\r",
        "Lake;Depth\nOrin;40\nEttrey;12\n",
        "sep=;\nLake;Depth\nOrin;40\nEttrey;12\n",
        "Lake\tDepth\nOrin\t40\nEttrey\t12\n",
        '"Lake", "Depth"\n"Orin", "40"\n Ettrey ,12\n',
        "\n,,,\n,Lake,Depth,\n,Orin,40,\n,,,\n\n,Ettrey,12,\n",
    ],
)
def test_csv_as_people_save_it(saved, write, read):
    (document,), _ = read(write("lakes.CSV", saved))
    assert document.tables == (Table("", COLUMNS, ROWS),)
    assert (document.kind, document.title) == ("table", "lakes")


@pytest.mark.parametrize(
    ("saved", "table"),
    [
        ("Our lakes,\n\nLake,Depth\nOrin,40\nEttrey,12\n", Table("Our lakes", COLUMNS, ROWS)),
        ("Where,,Size,\nA,B,C,D\nw,x,1,2\n", Table("Where Size", tuple("ABCD"), (tuple("wx12"),))),
        ("name,,\nAda,1,2\n", Table("", ("name", "", ""), (("Ada", "1", "2"),))),
        ('A\tB\n"Big" Apple\t"x" \n', Table("", ("A", "B"), (("Big Apple", "x"),))),
        pytest.param(
            "A,B\nx," + "y" * 150_000, Table("", ("A", "B"), (("x", "y" * 150_000),)), id="long"
        ),
        ("Lake;Depth, m\nOrin;40,5\n", Table("", ("Lake", "Depth, m"), (("Orin", "40,5"),))),
        (",2019\nSales,3\nCosts,2\n", Table("", ("", "2019"), (("Sales", "3"), ("Costs", "2")))),
        ("Lake\nLake Orin\nEttrey\n", Table("", ("Lake",), (("Lake Orin",), ("Ettrey",)))),
        ('A,A\n"x\ny",2,3\n', Table("", ("A", "A", ""), (("x y", "2", "3"),))),
        (
            "A,B,C\nx,,\ny,,\nz,1,2\n",
            Table("", tuple("ABC"), (("x", "", ""), ("y", "", ""), ("z", "1", "2"))),
        ),
    ],
)
def test_csv_with_titles_decimal_commas_and_odd_shapes(saved, table, write, read):
    assert read(write("t.csv", saved))[0][0].tables == (table,)


def test_every_run_of_rows_keeps_its_header_and_lines(write, read):
    documents, _ = read(write("t.csv", "Lake,Depth\n" + "".join(f"L{n},{n}\n" for n in range(500))))
    assert len(documents) > 1
    assert {document.tables[0].columns for document in documents} == {COLUMNS}
    assert [row[1] for d in documents for row in d.tables[0].rows] == [*map(str, range(500))]
    assert documents[0].place.startswith("lines 2-")
    assert documents[-1].place.endswith("-501")


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("t.csv", 'a,b\n1,2\n"open,3\n4,5\n', "row at line 3"),
        ("t.txt", "café".encode("cp1252"), "Save it as UTF-8"),
        ("t.md", "text".encode("utf-16-le"), "Save it as UTF-8"),
        ("t.png", "not pixels", "cannot be read as a picture"),
        ("t.xyz", "text", "no reader for .xyz files"),
    ],
)
def test_unreadable_files_say_why(name, content, message, write, read):
    with pytest.raises(InputError, match=message):
        read(write(name, content))


def test_text_is_cut_between_sentences_and_cites_its_lines(write, read):
    lines = [f"Sentence number {n} is here." for n in range(1, 200)]
    documents, _ = read(write("lake_notes.txt", "\n".join(lines)))
    assert [line for document in documents for line in document.text.split("\n")] == lines
    assert max(len(document.text) for document in documents) <= PASSAGE_CHARACTERS
    assert all(d.place == f"line {d.text.split()[2]}" for d in documents)
    assert {document.title for document in documents} == {"lake notes"}


def test_a_heading_line_titles_plain_text(write, read):
    (document,), _ = read(write("n.txt", "Lake Orin\n\nIt is deep.\n"))
    assert (document.title, document.text, document.place) == ("Lake Orin", "It is deep.", "line 3")


MARKDOWN = """---
draft: true
---
# Lake Orin

It lies in **Veldor**, near [Quillon](http://example.com).

## Depths

| Lake | Depth |
|---|--:|
| Orin | 40 |
| Ettrey | *12* |

- a <cold> lake
- with `pike`

![The old pier](my%20pier.png) ![A lost map](map.png) ![Not ours](../secret.png)
"""


def test_markdown_gives_passages_tables_and_pictures(write, read):
    pier = write("notes/my pier.png", "")
    write("secret.png", "")
    documents, warnings = read(write("notes/lake.md", MARKDOWN))
    assert [(d.kind, d.title, d.place, d.pictures) for d in documents] == [
        ("text", "Lake Orin", "line 1", ()),
        ("text", "Lake Orin", "line 6", ()),
        ("table", "Lake Orin", "lines 12-13", ()),
        ("text", "Lake Orin (Depths)", "line 15", ()),
        ("image", "Lake Orin", "line 18", (str(pier),)),
        ("image", "Lake Orin", "line 18", ()),
        ("image", "Lake Orin", "line 18", ()),
    ]
    assert documents.pop(0).text == "draft: true"
    assert documents[0].text == "It lies in Veldor, near Quillon."
    assert documents[1].tables == (Table("Depths", COLUMNS, ROWS),)
    assert documents[2].text == "- a <cold> lake\n- with pike"
    assert documents[3].text == "The old pier"
    assert ["map.png" in warnings[0], "secret.png" in warnings[1]] == [True, True]


def test_no_markdown_heading_is_lost(write, read):
    text = "---\ntitle: 'Team'\n---\n## Ada\n### Role\nLeads.\n## Bob\n### Role\nCounts.\n## Hiring"
    assert [(d.title, d.text) for d in read(write("t.md", text))[0]][1:] == [
        ("Team (Ada, Role)", "Leads."),
        ("Team (Bob, Role)", "Counts."),
        ("Team", "Hiring"),
    ]


@pytest.mark.parametrize(
    ("tagged", "caption"), [("OLYMPUS DIGITAL CAMERA ", "pier"), ("Café à Zürich", "Café à Zürich")]
)
def test_exif_descriptions(tagged, caption, tmp_path, read):
    exif = Image.Exif()
    exif[270] = tagged.encode()
    Image.new("RGB", (2, 2)).save("pier.jpg", exif=exif)
    assert read(tmp_path / "pier.jpg")[0][0].text == caption


def test_a_picture_is_captioned_by_its_file_then_itself_then_its_name(tmp_path, write, read):
    path = tmp_path / "pictures" / "Orin_pier.PNG"
    path.parent.mkdir()
    Image.new("RGB", (2, 2)).save(path)
    assert read(path.parent)[0][0].text == "Orin pier"

    described = PngImagePlugin.PngInfo()
    described.add_text("Description", "A pier at dusk")
    Image.new("RGB", (2, 2)).save(path, pnginfo=described)
    assert read(path.parent)[0][0].text == "A pier at dusk"

    write("pictures/Orin_pier.txt", "An iron pier\n")
    (document,), _ = read(path.parent)
    assert (document.kind, document.text, document.pictures) == (
        "image",
        "An iron pier",
        (str(path),),
    )


def test_a_walk_passes_over_hidden_files_links_and_the_index(tmp_path, write):
    kept = write("docs/deep/a.md", "Text.")
    for name in ("docs/.git/b.txt", "docs/index/c.txt", "docs/d.xyz"):
        write(name, "Text.")
    (tmp_path / "docs/link.txt").symlink_to(write("outside.txt", "Secret."))
    found = walk.find_sources([tmp_path / "docs"], ignore=tmp_path / "docs/index")
    assert list(found.sources) == [kept]
    assert [(r.source, r.status) for r in found.reports] == [
        ("docs/d.xyz", "skipped"),
        ("docs/link.txt", "skipped"),
    ]


def test_no_field_of_a_record_is_lost(index, write):
    summary, huge = "The walrus slept on the pontoon. " * 10, "x" * 10_001
    own = {"ID": "a", "id": "b", "source": "desk", "metadata": {"source": "crm"}, "raw": huge}
    lines = [{"text": "The crane is stuck. " * 60, "summary": summary} | own, {"text": "Second."}]
    index.add(write("a.jsonl", "\n".join(map(json.dumps, lines))))
    first, second, third, fourth = (index.document(f"a.jsonl#{n}").document for n in range(1, 5))
    kept = {"id": "a", "id 2": "b", "source": "desk", "metadata.source": "crm", "summary": summary}
    assert (first.metadata, second.metadata) == (kept | {"raw": huge}, kept)
    assert (third.text, fourth.title) == ("Second.", "a (summary)")
    assert index.search("walrus").hits[0].id == fourth.id


def test_a_folder_is_read_to_any_depth(tmp_path):
    folder = tmp_path / "docs"
    folder.mkdir()
    for _ in range(150):
        (folder := folder / "d").mkdir()
    (folder / "a.txt").write_text("Deep.")
    limit = sys.getrecursionlimit()
    sys.setrecursionlimit(len(inspect.stack(0)) + 100)
    try:
        found = find_sources([tmp_path / "docs"], tmp_path / "index")
    finally:
        sys.setrecursionlimit(limit)
    assert list(found.sources) == [folder / "a.txt"]


@pytest.mark.own_reader
def test_a_fault_of_ours_is_not_called_a_damaged_file(index, write, monkeypatch):
    write("lib/selectolax/lexbor.py", "LexborNode = int\ndef LexborHTMLParser(html): pass")
    monkeypatch.setenv("PYTHONPATH", str(write("lib/selectolax/__init__.py", "").parents[1]))
    (report,) = index.add(write("a.html", "<p>A sound page."))
    assert (report.status, "damaged" in report.message) == ("failed", False)
    assert "the fault is gfmrag's" in report.message
    write("lib/PIL.py", "raise ImportError")
    with pytest.raises(WorkerError, match=r"no fault of a\.html"):
        index.add("a.html")


@pytest.mark.parametrize(
    ("written", "items"),
    [
        (r'["\ud83d\ude00 fun", b]', {"😀 fun", "b"}),
        (r'["\U99999999"]', {r'["\u99999999"]'}),
        ("\n- a\n# a comment\n- b", {"a", "b"}),
        ("[a, b] # a comment", {"a", "b"}),
        ("[draft] first: try", {"[draft] first: try"}),
    ],
)
def test_front_matter_as_people_write_it(index, store, write, written, items):
    index.add(write("a.md", f"---\ntags: {written}\nyear: 2024\n---\nText."))
    with store.read() as view:
        assert view.document(0).labels == {"tags": items, "year": {"2024"}}
