from random import Random

import bm25s
import numpy as np
import pytest

from gfmrag import Index
from gfmrag.build import derive
from gfmrag.graph.ragged import find
from gfmrag.text.words import name_key, split_words
from live import graph_of


def entity(graph, name):
    (number,) = find(graph.macro.keys, np.array([name_key(split_words(name))], np.uint64))
    assert number >= 0, name
    return number


def test_keyword_weights_equal_those_of_bm25s(index, store, dataset):
    random = Random(0)
    texts = [[f"w{random.randrange(12)}" for _ in range(random.randint(1, 20))] for _ in range(30)]
    index.add(dataset({f"{n:02}": " ".join(text) for n, text in enumerate(texts)}))
    reference = bm25s.BM25()
    reference.index(texts, show_progress=False)
    with store.read() as view:
        for word in (f"w{n}" for n in range(12)):
            keywords = view.graph.keywords
            (term,) = find(keywords.terms, np.array([split_words(word)[0].term], np.uint64))
            postings = keywords.postings[term]
            ours = keywords.idf[term] * np.bincount(postings["document"], postings["weight"], 30)
            np.testing.assert_allclose(ours, reference.get_scores([word]), rtol=1e-5)


@pytest.mark.parametrize("seed", range(5))
def test_titles_are_found_in_text_as_by_plain_search(seed, index, store, dataset):
    random = Random(seed)

    def phrase(size):
        return "".join(random.choices("山水火木", k=size))

    titles, texts = [phrase(random.randint(2, 4)) for _ in range(8)], [phrase(12) for _ in range(8)]
    index.add(dataset({str(n): f"{titles[n]}\n{texts[n]}" for n in range(8)}))

    def longest_in(text):
        spans = {(at, at + len(t)) for t in titles for at in range(12) if text.startswith(t, at)}
        inner = {s for s in spans for o in spans if o != s and o[0] <= s[0] and s[1] <= o[1]}
        return {text[a:b] for a, b in spans - inner}

    with store.read() as view:
        for title in titles:
            expected = [n for n in range(8) if title in longest_in(texts[n]) | {titles[n]}]
            assert view.graph.macro.mentioned_in[entity(view.graph, title)].tolist() == expected


def test_a_mention_of_a_title_comes_and_goes_with_the_titled_document(index, store, write):
    def holders():
        with store.read() as view:
            key = np.array([name_key(split_words("salt pans"))], np.uint64)
            (number,) = find(view.graph.macro.keys, key)
            return view.graph.macro.mentioned_in[number].tolist() if number >= 0 else []

    index.add(write("a.md", "# Quillon\n\nIt lives on its salt pans."))
    assert holders() == []
    index.add(write("b.md", "# Salt pans\n\nThey are shallow."))
    assert holders() == [0, 1]
    index.remove("b.md")
    assert holders() == []


def test_an_abbreviation_defined_elsewhere_leads_to_the_full_name(index, store, dataset):
    corpus = {"a": "Bureau of Piers\nIt inspects.", "b": "Law\nIt binds the Bureau of Piers (BP)."}
    index.add(dataset(corpus))
    with store.read() as view:
        assert view.graph.macro.described_in[entity(view.graph, "BP")].tolist() == [0]


def test_a_micro_fact_links_to_the_names_inside_its_cells(index, store, write):
    index.add(write("t.csv", 'Pier,Builders,Year\nOrin,"Marit Halvek, Osk Dunmere",1887\n'))
    with store.read() as view:
        links = view.graph.cross_tier_links(view.graph.micro_facts())
        builders, year = (set(links[fact].tolist()) for fact in (0, 1))
        assert year == {entity(view.graph, "Orin")}
        assert builders >= {entity(view.graph, n) for n in ("Orin", "Marit Halvek", "Osk Dunmere")}


def test_the_batch_size_does_not_change_the_arrays(index, encoder, root, monkeypatch):
    index.add(root / "data/example")
    monkeypatch.setattr(derive, "DERIVE_BATCH", 3)
    with Index("other", encoder=encoder) as other:
        other.add(root / "data/example")
        assert graph_of(other) == graph_of(index)
