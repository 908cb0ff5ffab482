import numpy as np
import pytest

from benchmarks.generated import Corpus
from gfmrag import Filter, Index
from gfmrag.graph import vectors as module
from gfmrag.graph.ragged import top
from gfmrag.graph.vectors import JoinedVectors, ShownVectors, Vectors
from gfmrag.retrieve import flat


def clustered(seed, count):
    random = np.random.default_rng(seed)
    rows = random.normal(size=(40, 64))[random.integers(40, size=count)]
    rows += random.normal(size=rows.shape)
    return (rows / np.linalg.norm(rows, axis=1, keepdims=True)).astype("f4")


def whole(*batches):
    return [(rows, np.zeros(len(rows), bool)) for rows in batches]


@pytest.mark.parametrize("seed", range(3))
def test_a_long_document_scores_as_its_nearest_window(seed, monkeypatch):
    monkeypatch.setattr(module, "APPROXIMATE_FROM", 50)
    random, rows = np.random.default_rng(seed), clustered(seed, 300)
    is_window = np.append(False, random.random(299) < 0.5)
    vectors = Vectors.of((rows[at : at + 7], is_window[at : at + 7]) for at in range(0, 300, 7))
    documents, asked = np.split(rows, np.flatnonzero(~is_window)[1:]), rows[is_window][-1]
    expected = np.array([max(own @ asked) for own in documents])
    some = random.integers(len(documents), size=40)
    np.testing.assert_allclose(vectors.cosines(asked), expected, atol=0.005)
    np.testing.assert_allclose(vectors.cosines(asked, some), expected[some], atol=0.005)
    np.testing.assert_allclose(vectors.part(some).cosines(asked), expected[some], atol=0.005)
    assert vectors.indexed().near(asked, 1).tolist() == [expected.argmax()]


@pytest.mark.parametrize("seed", range(3))
def test_bytes_keep_the_cosines(seed):
    rows = clustered(seed, 200)
    vectors = Vectors.of(whole(rows[:70], rows[70:])).indexed()
    assert (vectors.codes.nbytes, vectors.is_indexed) == (rows.nbytes // 4, False)
    np.testing.assert_allclose(vectors.cosines(rows[0]), rows @ rows[0], atol=0.005)
    np.testing.assert_allclose(vectors[np.array([5, 3])], rows[[5, 3]], atol=0.005)


@pytest.mark.parametrize("seed", range(3))
def test_the_lists_find_the_nearest_and_depend_on_the_vectors_alone(seed, monkeypatch):
    monkeypatch.setattr(module, "APPROXIMATE_FROM", 1_000)
    rows = clustered(seed, 5_000)
    vectors = Vectors.of(whole(rows)).indexed()
    found = [np.isin(top(rows @ row, 10), vectors.near(row, 40)).mean() for row in rows[:50]]
    assert np.mean(found) > 0.97
    np.testing.assert_array_equal(
        vectors.lists, Vectors.of(whole(*np.array_split(rows, 7))).indexed().lists
    )
    assert not vectors.part(np.arange(999)).indexed().is_indexed


def test_a_shortlist_gives_the_hits_of_a_scan(tmp_path, encoder, index, monkeypatch):
    questions = Corpus(600).write(tmp_path / "files", 20)
    index.add("files")
    monkeypatch.setattr(module, "APPROXIMATE_FROM", 100)
    for name in ("_BY_WORDS", "_BY_VECTOR"):
        monkeypatch.setattr(flat, name, 100)
    with Index("large", encoder=encoder) as large:
        large.add("files")
        with large._engine.view() as view:
            assert view.graph.vectors.is_indexed
        for scorer in ("flat", "compact"):
            for question in questions:
                one, other = (each.search(question, 3, scorer=scorer) for each in (index, large))
                assert [hit.id for hit in one.hits] == [hit.id for hit in other.hits]
        assert len({hit.id for hit in large.search(questions[0], 600).hits}) == 600
        assert large.search("what is it?", where=Filter(kind="text")).hits


@pytest.mark.parametrize("share", [0.95, 0.3])
def test_the_lists_find_the_nearest_of_those_that_are_shown_in_any_segment(share, monkeypatch):
    monkeypatch.setattr(module, "APPROXIMATE_FROM", 1_000)
    random, rows = np.random.default_rng(0), clustered(0, 5_200)
    slots = np.flatnonzero(random.random(len(rows)) < share)
    numbers = np.full(len(rows), -1)
    numbers[slots] = np.arange(len(slots))
    segments = [
        ShownVectors(Vectors.of(whole(own)).indexed(), np.flatnonzero(at >= 0), at)
        for own, at in zip(np.split(rows, [5_000]), np.split(numbers, [5_000]), strict=True)
    ]
    joined = JoinedVectors(segments, slots, np.array([0, 5_000, 5_200]))
    assert [each.is_indexed for each in segments] == [True, False]
    near = [joined.near(row, 40) for row in rows[-50:]]
    assert min(map(min, near)) >= 0
    best = (top(rows[slots] @ row, 10) for row in rows[-50:])
    assert np.mean([np.isin(*pair).mean() for pair in zip(best, near, strict=True)]) > 0.97
    np.testing.assert_allclose(joined.cosines(rows[0]), rows[slots] @ rows[0], atol=0.005)
