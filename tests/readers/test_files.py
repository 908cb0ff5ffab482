import inspect
import sys

import pytest

from gfmrag import InputError, WorkerError
from gfmrag.readers import walk
from gfmrag.readers.files import decoded
from gfmrag.readers.walk import find_sources


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("t.csv", 'a,b\n1,2\n"open,3\n4,5\n', "row at line 3"),
        ("t.txt", bytes(range(256)), "Save it as UTF-8"),
        ("t.png", "not pixels", "cannot be read as a picture"),
        ("t.xyz", "text", "no reader for .xyz files"),
    ],
)
def test_unreadable_files_say_why(name, content, message, write, read):
    with pytest.raises(InputError, match=message):
        read(write(name, content))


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
    ("text", "encoding"),
    [
        ("Tea is £5, and the dose is 5 µg in ¾ cup at 20°C.", "cp1252"),
        ("Café Müller “opened” for 5 €.", "cp1252"),
        ("Иван Петров живёт в Москве.", "cp1251"),
        ("Zoë built it.", "utf-16"),
        ("Zoë built it.", "utf-8-sig"),
        ("A log\x1b(B line.", "utf-8"),
    ],
)
def test_text_as_windows_saves_it(text, encoding, write, read):
    (document,), warnings = read(write("t.txt", text.encode(encoding)))
    assert document.text == text
    assert ["It was read as Windows-125" in each for each in warnings] == [True] * (
        encoding[0] == "c"
    )


@pytest.mark.parametrize("data", [b"The caf\0\xe9's is 2222.", b"The cafe\0\xe9 is 2222. "])
def test_a_stray_zero_byte_is_not_taken_for_utf_16(data):
    with pytest.raises(InputError, match="Save it as UTF-8"):
        decoded(data, "door.txt")
