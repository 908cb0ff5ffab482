"""Arrays that are lost, damaged or of another version never stop a search, or change it."""

import os
import re
import shutil
import sqlite3
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path

import pytest

from gfmrag import Filter, Index
from gfmrag.build import pipeline
from gfmrag.build.rules import extraction as rules
from gfmrag.graph.segments.claims import LinkedSegment
from gfmrag.store import arrays, state

QUESTION = "Who kept the light that Sable Ropeworks built?"


def results(index):
    return (
        index.search(QUESTION),
        index.search(QUESTION, where=Filter(kind="table")),
        index.facts(QUESTION),
        index.facts_in("docs/lights.csv#1"),
        index.map(),
    )


def overwrite(path, numbers):
    """Change some of its numbers, but neither its size nor its time."""
    before, content = path.stat(), path.read_bytes()
    path.write_bytes(content.replace(numbers.tobytes(), bytes(numbers.nbytes)))
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))


def terms(path):
    return arrays.load_arrays(LinkedSegment, path).segment.contents.terms.copy()


def the_segment():
    (path,) = Path("index/arrays").glob("*.segment")
    return path


@pytest.fixture
def expected(index, write):
    write("docs/firm.md", "# Sable Ropeworks\n\nIt built Skerrow Light.")
    write("docs/lights.csv", "Light,Keeper\nSkerrow Light,Ilse Varn\n")
    index.add("docs")
    found = results(index)
    index.close()
    return found


@pytest.mark.parametrize("damage", ["deleted", "cut short", "overwritten", "no checksums"])
def test_a_search_derives_damaged_arrays_and_index_repairs_them(damage, expected, index):
    path = the_segment()
    if damage == "deleted":
        shutil.rmtree("index/arrays")
    elif damage == "cut short":
        path.write_bytes(path.read_bytes()[:-9])
    elif damage == "overwritten":
        overwrite(path, terms(path))
    else:
        path.write_bytes(path.read_bytes()[:-8] + bytes(8))
    with ThreadPoolExecutor(3) as pool:
        assert list(pool.map(results, [index] * 3)) == [expected] * 3
    index.add("docs")
    arrays.check_arrays(the_segment())
    assert results(index) == expected


@pytest.mark.parametrize("pattern", ["*.segment", "*/Summary-*"])
def test_index_reads_through_the_arrays_that_a_search_trusts(pattern, expected, index, monkeypatch):
    monkeypatch.setattr(arrays, "_QUICK_BYTES", 0)
    monkeypatch.setattr(state, "_SUMMARY_KEPT_FROM", 0)
    assert results(index) == expected
    index.close()
    overwrite(next(Path("index/arrays").glob(pattern)), terms(the_segment()))
    assert results(index) != expected
    index.add("docs")
    index.close()
    assert results(index) == expected


@pytest.mark.parametrize("beside_a_writer", [False, True])
def test_newer_rules_need_no_writer_no_sources_and_no_embedding(
    beside_a_writer, expected, encoder, store, monkeypatch, write
):
    shutil.rmtree("docs")
    with closing(sqlite3.connect("index/gfmrag.sqlite")) as database, database:
        database.executescript("DELETE FROM facts; UPDATE analyses SET packed = x'00'")
    monkeypatch.setattr(pipeline, "RULES_VERSION", rules.RULES_VERSION + 1)
    monkeypatch.setattr(pipeline, "BUILD_VERSION", "99.1")
    before = Path("index/gfmrag.sqlite").read_bytes()
    with Index("index", encoder=encoder) as newer:
        if beside_a_writer:
            with store.write() as publisher, publisher.writer.transaction():
                assert results(newer) == expected
        assert results(newer) == expected
    assert Path("index/gfmrag.sqlite").read_bytes() == before

    with Index("index", encoder=encoder) as newer:
        with monkeypatch.context() as patch:
            patch.setattr(pipeline, "Deriver", None)  # the first reader's arrays serve
            assert newer.search(QUESTION) == expected[0]
        encoder.seen.clear()
        newer.add(write("new.txt", ""))
        assert encoder.seen == []
        assert results(newer) == expected
    left = sorted(re.sub("-[0-9a-f]+", "", path.name) for path in Path("index/arrays").iterdir())
    assert left == ["99.1", "99.1.lasting", "99.1.segment"]
