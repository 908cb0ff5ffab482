import struct
import sys
import zipfile
import zlib
from pathlib import Path

import openpyxl
import pytest

from benchmarks.growth import index_ratio, write_file
from gfmrag import InputError
from gfmrag.models.encoder import MAX_TOKENS, count_tokens
from gfmrag.settings import MAX_READER_BYTES
from readers.samples import png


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


@pytest.mark.parametrize(
    "name",
    [
        "long heading.md",
        "open heading.html",
        "many headings.md",
        "long front matter.md",
        "wide header.csv",
    ],
)
def test_nothing_long_is_copied_into_every_passage(name, tmp_path):
    assert index_ratio(write_file(tmp_path, name, 150_000), tmp_path / "index") < 30
