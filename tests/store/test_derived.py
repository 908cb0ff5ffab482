"""What is carried from one state to the next saves work, and changes no result."""

import os
import shutil
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from random import Random

import numpy as np
import pytest

from gfmrag import Filter, Index
from gfmrag.graph.entities import by_appearance, first_triples
from gfmrag.graph.ragged import Ragged
from gfmrag.retrieve.filtering import narrowed
from gfmrag.retrieve.foundation.entity_graph import index_graph
from gfmrag.retrieve.kamr.graph import fact_graph
from gfmrag.store import arrays, derived
from gfmrag.store.tables import Tables
from live import FILES, changed_at_random, content

WHERE = Filter(source="docs/sub")


def graphs(view):
    records = fact_graph(view), index_graph(view)
    return [{name: own.tolist() for name, own in arrays.named_arrays(each)} for each in records]


def graphs_of(index, where=None):
    with index._engine.view() as view:
        return graphs(narrowed(view, where) if where else view)


def fresh(encoder, *filters):
    shutil.rmtree("fresh", ignore_errors=True)
    with Index("fresh", encoder=encoder) as index:
        index.add("docs")
        return [graphs_of(index, where) for where in filters]


def lasting():
    return sorted(filter(Path.is_file, Path("index/arrays").glob("*.lasting/**/*")))


@pytest.fixture
def filled(index, write):
    random = Random(0)
    for path in FILES:
        write(path, content(path, random))
    index.add("docs")
    graphs_of(index)
    return index


@pytest.fixture
def read(filled, monkeypatch):
    """The rows of the documents whose facts are read."""
    rows, statements = [], Tables.statements
    monkeypatch.setattr(Tables, "statements", lambda *a: rows.append(a[1]) or statements(*a))
    return rows


@pytest.mark.parametrize(
    "seed", [*range(2), *(pytest.param(n, marks=pytest.mark.long) for n in range(2, 20))]
)
def test_any_order_of_changes_gives_the_graphs_of_a_fresh_build(seed, index, encoder, write):
    random = Random(seed)
    for _ in changed_at_random(index, write, random, 6):
        filters = random.sample([None, WHERE], random.choice([0, 1, 2, 2]))
        assert [graphs_of(index, where) for where in filters] == fresh(encoder, *filters)
    assert [graphs_of(index)] == fresh(encoder, None)


def test_only_new_documents_are_read_with_or_without_a_filter(filled, read, write):
    filled.add(write("docs/sub/new.md", "# Gull Tower\n\nIt was built by Ilse Varn."))
    graphs_of(filled)
    assert len(read) == 2  # once for each graph
    graphs_of(filled, WHERE)
    filled.remove("docs/c.md")
    graphs_of(filled)
    with filled._engine.view() as view:
        graphs(view.part(np.arange(3)))
    assert len(read) == 2
    assert len(lasting()) == 4


def test_a_row_that_is_used_again_is_read_again(filled, encoder, write):
    rows = []
    for builder in ("Ilse Varn", "Osk Tarrow"):
        filled.add(write("docs/new.md", f"# Gull Tower\n\nIt was built by {builder}."))
        with filled._engine.view() as view:
            rows.append(view.graph.rows[view.number("docs/new.md#1")])
            assert [graphs(view)] == fresh(encoder, None)
        filled.remove("docs/new.md")
    assert rows[0] == rows[1]


@pytest.mark.parametrize("damage", ["cut short", "overwritten", "no room"])
def test_damage_is_not_carried_on(damage, filled, encoder, write, monkeypatch):
    monkeypatch.setattr(arrays, "_QUICK_BYTES", 0)
    for path in lasting():
        before, whole = path.stat(), path.read_bytes()
        if damage == "cut short":
            path.write_bytes(whole[:-9])
        elif damage == "overwritten":
            path.write_bytes(whole[:-999] + bytes(900) + whole[-99:])
            os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))
    if damage == "no room":
        monkeypatch.setattr(derived, "save_arrays", lambda *_: Path("no/such").touch())
    filled.add(write("docs/new.md", "# Gull Tower\n\nIt was built by Ilse Varn."))
    assert [graphs_of(filled)] == fresh(encoder, None)


def test_a_writer_deletes_what_a_killed_reader_had_half_written(filled, write, monkeypatch):
    def dying(record, path):
        path.write_bytes(b"half")
        raise KeyboardInterrupt

    filled.remove("docs/c.md")
    monkeypatch.setattr(derived, "save_arrays", dying)
    with pytest.raises(KeyboardInterrupt):
        graphs_of(filled)
    (half,) = (p for p in Path("index").rglob("*") if p.is_file() and p.read_bytes() == b"half")
    filled.remove("docs/d.md")
    assert not half.exists()


def test_threads_make_a_record_once_even_where_it_cannot_be_saved():
    made, place = [], derived.Derived(Path("absent/1.1-a"))

    def make():
        made.append(Ragged(np.zeros(1, int), np.sort(np.zeros(10**5))))
        return made[-1]

    with ThreadPoolExecutor(4) as pool:
        found = list(pool.map(lambda _: place.get(Ragged, "1", make), range(8)))
    assert [*map(id, found)] == [*map(id, made)] * 8


@pytest.mark.parametrize("size", [0, 1, 60])
def test_numbering_by_appearance_is_that_of_a_dictionary(size):
    triples = np.random.default_rng(size).integers(3, size=(size, 3))
    keys, rows = triples.ravel().tolist(), triples.tolist()
    seen = list(dict.fromkeys(keys))
    first, numbers = by_appearance(triples.ravel())
    assert first.tolist() == [*map(keys.index, seen)]
    assert numbers.tolist() == [*map(seen.index, keys)]
    assert first_triples(triples).tolist() == sorted({*map(rows.index, rows)})
