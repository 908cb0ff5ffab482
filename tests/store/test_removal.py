"""After `remove`, no file of the index holds the text."""

import sqlite3
import threading
from contextlib import closing
from pathlib import Path
from random import Random
from unittest.mock import Mock

import numpy as np
import pytest

from gfmrag import Filter, Index, InputError
from gfmrag.build import merging
from gfmrag.build.sources import removal
from gfmrag.graph.segments.claims import LinkedSegment
from gfmrag.retrieve.filtering import narrowed
from gfmrag.retrieve.foundation.entity_graph import index_graph
from gfmrag.retrieve.kamr.graph import fact_graph
from gfmrag.retrieve.topics import clusters
from gfmrag.retrieve.topics.knowledge_map import Outline
from gfmrag.store import log
from gfmrag.store.arrays import check_arrays, load_arrays
from gfmrag.store.publisher import Publisher
from gfmrag.text.words import key_of, split_words


def files_with(*pieces):
    files = filter(Path.is_file, Path("index").rglob("*"))
    return [path.name for path in files if any(piece in path.read_bytes() for piece in pieces)]


def derive_all(index):
    with index._engine.view() as view:
        for each in (view, narrowed(view, Filter(kind="text"))):
            fact_graph(each), index_graph(each), Outline.of(each, ())


def note(mark, random):
    lines = (f"Zq{mark}x Works paid Zq{mark}x Hall {random.randrange(999)}." for _ in range(30))
    said = " ".join(list(lines)[: random.randint(1, 30)])
    return f"---\nteam: Zq{mark}x\n---\n# Zq{mark}x\n\n{said}"


@pytest.mark.parametrize("seed", range(2))
def test_nothing_stays_in_any_page_or_the_log_while_a_reader_is_open(
    seed, index, write, monkeypatch
):
    monkeypatch.setattr(log, "_LOG_PAGES", [8_192, 50][seed])
    random, marks = Random(seed), list(range(1000, 1240))  # no chance bytes spell one so long
    random.shuffle(marks)
    for part in range(4):
        for mark in marks[part::4]:
            write(f"docs/Zq{mark}x.md", note(mark, random))
        index.add("docs")
    for part in range(4):
        assert index.search("Who paid?").hits
        assert index.facts("Who paid?").facts
        with index._engine.view() as view:
            index_graph(view)
        gone = marks[45 * part : 45 * (part + 1)]
        assert files_with(*(f"Zq{mark}x".encode() for mark in gone))
        index.remove(*(f"docs/Zq{mark}x.md" for mark in gone))
        assert files_with(*(f"q{mark}x".encode() for mark in gone)) == []
    with closing(sqlite3.connect("index/gfmrag.sqlite")) as connection:
        assert connection.execute("PRAGMA integrity_check").fetchall() == [("ok",)]


def test_a_large_segment_is_erased_in_place_and_loses_its_hashes_at_a_merge(
    index, write, monkeypatch
):
    monkeypatch.setattr(merging, "REWRITTEN", 0)
    for n in range(9):
        write(f"docs/{n}.md", f"# Pier {n}\n\nIt is long.")
    write("docs/5.md", "# Zorvath Quill\n\nHe has a rare and secret illness.")
    index.add("docs")
    (path,) = Path("index/arrays").glob("*.segment")
    stored = load_arrays(LinkedSegment, path).segment
    words, vector = stored.contents.tokens[5].tobytes(), stored.vectors.codes[5].tobytes()
    assert files_with(words) == files_with(vector) == [path.name]
    index.remove("docs/5.md")
    check_arrays(path)
    assert files_with(words, vector, b"orvath") == []
    keys = key_of("Zorvath Quill"), split_words("illness")[0].term
    index.merge()
    assert files_with(*(np.uint64(key).tobytes() for key in keys)) == []


@pytest.mark.parametrize("is_late", [False, True])
def test_what_readers_carry_over_a_write_has_no_text_and_goes_at_a_merge(
    is_late, index, store, write, monkeypatch
):
    monkeypatch.setattr(removal, "PATIENCE_SECONDS", 0.01)
    monkeypatch.setattr(clusters, "_LASTING_FROM", 0)
    index.add(write("a.md", "# Zorvath Quill\n\nHe owns Gull Tower."), write("b.txt", "Other."))
    if not is_late:
        derive_all(index)
    with store.read() as view:
        index.remove("a.md")
        if is_late:
            fact_graph(view), index_graph(view), Outline.of(view, ())
    key = np.uint64(key_of("Zorvath Quill")).tobytes()
    assert {name.partition("-")[0] for name in files_with(key)} >= {"HashedFacts", "HashedEdges"}
    texts = files_with(b"orvath", "orvath".encode("utf-32-le"))
    assert all(name.startswith("gfmrag.sqlite") for name in texts)  # which the reader held up
    index.merge()
    assert files_with(key, b"orvath") == []
    assert list(Path("index/arrays").glob("*.lasting")) == []


def test_removal_waits_for_a_search_that_began_before_it(index, store, write, monkeypatch):
    monkeypatch.setattr(merging, "REWRITTEN", 0)
    index.add(*(write(f"{n}.txt", f"Zorvath Quill owns pier {n}.") for n in range(9)))
    with store.read() as view:
        before = view.graph.tokens[0].tolist()
        (remover := threading.Thread(target=index.remove, args=["0.txt"])).start()
        while index.count() == 9:
            remover.join(0.01)
        remover.join(0.2)
        assert remover.is_alive()
        assert view.graph.tokens[0].tolist() == before
    remover.join()
    assert files_with(b"pier 0") == []


def test_it_says_so_if_an_earlier_search_does_not_end(index, encoder, store, write, monkeypatch):
    monkeypatch.setattr(removal, "PATIENCE_SECONDS", 0.01)
    index.add(write("a.txt", "Zorvath Quill is ill."), write("b.txt", "Other text."))
    with store.read():
        assert "gfmrag merge" in index.remove("a.txt")[0].message
    with Index("index", encoder=encoder) as other:
        other.merge()
    assert files_with(b"Zorvath") == []


def test_removing_again_finishes_a_removal_that_was_stopped(index, write, monkeypatch):
    index.add(write("a.txt", "Zorvath Quill is ill."), write("b.txt", "Other text."))
    key = np.uint64(key_of("Zorvath Quill")).tobytes()
    with monkeypatch.context() as patch:
        patch.setattr(Publisher, "sweep", Mock(side_effect=KeyboardInterrupt))
        with pytest.raises(KeyboardInterrupt):
            index.remove("a.txt")
    assert files_with(key)
    with pytest.raises(InputError, match="holds nothing"):
        index.remove("a.txt")
    assert files_with(key, b"Zorvath") == []


def test_arrays_that_an_earlier_reader_derives_meanwhile_go_too(index, store, write, monkeypatch):
    index.add(write("a.txt", "Zorvath Quill is ill."), write("b.txt", "Other text."))
    with store.read() as view:
        folder, empty = view.derived.folder, log.Log.empty

    def after_the_reader(*arguments):
        write(folder / "Late-1", "Zorvath")
        return empty(*arguments)

    monkeypatch.setattr(log.Log, "empty", after_the_reader)
    index.remove("a.txt")
    assert files_with(b"Zorvath") == []


def test_a_backup_that_has_no_log_can_be_changed(index, write):
    index.add(write("a.txt", "Zorvath Quill is ill."), write("b.txt", "Other text."))
    index.close()
    with closing(sqlite3.connect("index/gfmrag.sqlite")) as connection:
        connection.execute("VACUUM INTO 'backup'")
    Path("backup").replace("index/gfmrag.sqlite")
    index.remove("a.txt")
    assert files_with(b"Zorvath") == []


def test_clearing_spares_the_pointer_maps_of_a_database_that_vacuums_itself():
    with closing(sqlite3.connect("own.sqlite", isolation_level=None)) as connection:
        connection.executescript(
            "PRAGMA page_size = 1024; PRAGMA auto_vacuum = FULL; CREATE TABLE notes (text)"
        )
        connection.execute("BEGIN")
        connection.executemany("INSERT INTO notes VALUES (?)", [["x" * 900]] * 500)
        connection.execute("COMMIT")
    log.clear_gaps(Path("own.sqlite"))
    with closing(sqlite3.connect("own.sqlite")) as connection:
        assert connection.execute("PRAGMA integrity_check").fetchall() == [("ok",)]
