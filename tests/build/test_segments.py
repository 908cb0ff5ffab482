"""Any order of changes, merges and kills gives what a fresh build does."""

import shutil
from contextlib import suppress
from pathlib import Path
from random import Random
from unittest.mock import Mock

import pytest

from gfmrag import Index, StoreError
from gfmrag.build import merging, relinking
from gfmrag.graph.segments import segment
from gfmrag.store import arrays, publisher, state
from gfmrag.store.log import Log
from gfmrag.store.writer import Writer
from live import FILES, QUESTIONS, content, graph_of, segments

STEPS = [
    (Writer, "put_analysis"),
    (Writer, "put_manifest"),
    (Writer, "drop_unused"),
    (Log, "empty"),
    (publisher, "save_arrays"),
    (publisher, "sweep_arrays"),
    (arrays, "_put_checksums"),
    (arrays, "flush"),
]


class Killed(BaseException):
    """Nothing catches it. `tests/store/test_crashes.py` kills real processes."""


@pytest.fixture
def unmerged(monkeypatch):
    """Treat every segment as a large one, and merge none."""
    monkeypatch.setattr(segment, "SMALL", 0)
    monkeypatch.setattr(merging, "due", lambda *_: [])


def killed_in(work, random, monkeypatch):
    (owner, name), calls = random.choice(STEPS), iter(range(random.randint(0, 2)))
    step = getattr(owner, name)

    def dying(*arguments):
        result = step(*arguments)
        if next(calls, None) is None:
            raise Killed
        return result

    with monkeypatch.context() as patch, suppress(Killed):
        patch.setattr(owner, name, dying)
        work()


def fresh(encoder, searches=()):
    shutil.rmtree("fresh", ignore_errors=True)
    with Index("fresh", encoder=encoder) as index:
        index.add("docs")
        return graph_of(index), [*map(index.search, searches)]


@pytest.mark.parametrize(
    "seed", [*range(4), *(pytest.param(n, marks=pytest.mark.long) for n in range(4, 40))]
)
def test_any_order_of_changes_gives_a_fresh_build(seed, index, encoder, write, monkeypatch):
    random = Random(seed)
    monkeypatch.setattr(segment, "SMALL", [0, 3, 0, 256][seed % 4])
    monkeypatch.setattr(merging, "REWRITTEN", [0, 0, 4, 0][seed % 4])
    monkeypatch.setattr(merging, "RATIO", [0, 1, 4, 0][seed % 4])
    monkeypatch.setattr(merging, "MOST_HIDDEN", [0.99, 0.6, 0.25, 0.99][seed % 4])
    monkeypatch.setattr(state, "_SUMMARY_KEPT_FROM", 0)
    write("docs/stays.txt", "Orin Pier stands by the salt pans. Amber is sold there.")
    for path in random.sample(FILES, 5):
        write(path, content(path, random))
    index.add("docs")
    most = 1
    for turn in range(10):
        before = graph_of(index)
        for path in random.sample(FILES, random.choice([1, 1, 2])):
            if Path(path).exists() and random.random() < 0.4:
                index.remove(path)
                Path(path).unlink()
                before = graph_of(index)
            else:
                write(path, content(path, random))
        asked = QUESTIONS if turn % 3 == 0 else ()
        graph, results = fresh(encoder, asked)
        if random.random() < 0.4:
            killed_in(lambda: index.add("docs"), random, monkeypatch)
            index.close()
            assert graph_of(index) in (before, graph)
        index.add("docs")
        most = max(most, len(segments(index)))
        if random.random() < 0.15:
            killed_in(index.merge, random, monkeypatch)
        assert graph_of(index) == graph
        assert [*map(index.search, asked)] == results
    assert most > 1


def test_a_change_links_only_what_it_touches(unmerged, index, write, monkeypatch):
    for n in range(9):
        write(f"docs/{n}.md", f"# Pier {n}\n\nIt has salt {'pans' if n < 2 else 'marsh'}.")
    index.add("docs")
    files = {path: path.read_bytes() for path in Path("index/arrays").glob("*.segment")}
    index.add(write("a.md", "# Gull Tower\n\nIt is green."))
    assert segments(index) == [(9, 9), (1, 1)]
    assert all(path.read_bytes() == before for path, before in files.items())
    index.add(write("b.md", "# Salt pans\n\nThey are shallow."))
    assert segments(index) == [(9, 7), (1, 1), (3, 3)]
    monkeypatch.setattr(relinking.Deriver, "segment", None)
    index.remove("a.md")
    assert segments(index) == [(9, 7), (1, 0), (3, 3)]
    index.merge()
    assert segments(index) == [(10, 10)]


def test_a_search_goes_on_during_a_merge(unmerged, index, encoder, write, monkeypatch):
    index.add(write("a.txt", "Gull Tower is green."))
    index.add(write("b.txt", "Tern Pier is long."))
    expected, found, save = index.search("green tower"), [], publisher.save_arrays

    def searching_meanwhile(*arguments):
        with Index("index", encoder=encoder) as other:
            found.extend([index.search("green tower"), other.search("green tower")])
        save(*arguments)

    monkeypatch.setattr(publisher, "save_arrays", searching_meanwhile)
    index.merge()
    assert [*found, index.search("green tower")] == [expected] * 3


def test_merges_keep_segments_few_and_copy_each_document_seldom():
    random, sizes, copied, most = Random(0), [], 0, 0
    for _ in range(20_000):
        sizes.append(random.choice([1, 2, 5, 40]))
        if chosen := merging.due(sizes, sizes):
            copied += (size := sum(sizes[at] for at in chosen))
            sizes = [*(own for at, own in enumerate(sizes) if at not in chosen), size]
        assert len(sizes) <= merging.MOST_SMALL + 5
        most = max(most, sum(size > segment.SMALL for size in sizes))
    assert most <= 5
    assert copied < 15 * sum(sizes)


@pytest.mark.parametrize(
    ("sizes", "live", "due"),
    [
        ([50_000, 3], [49_000, 3], []),
        ([50_000, 3], [37_000, 3], [0]),
        ([50_000, 1_500], [50_000, 1_499], [1]),
        ([50_000, 13_000, 3], [50_000, 13_000, 3], [0, 1, 2]),
        ([0, 3], [0, 3], [0]),
    ],
)
def test_which_segments_are_due(sizes, live, due):
    assert merging.due(sizes, live) == due


def test_a_segment_that_fills_the_disk_does_not_keep_it_full(index, write, monkeypatch):
    index.add(write("a.txt", "Gull Tower is green."))
    before = set(Path("index/arrays").iterdir())
    monkeypatch.setattr(arrays, "flush", Mock(side_effect=OSError("No space left on device")))
    with pytest.raises(StoreError, match="No space"):
        index.add(write("b.txt", "Tern Pier is long."))
    assert set(Path("index/arrays").iterdir()) == before
