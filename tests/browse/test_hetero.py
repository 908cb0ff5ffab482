import runpy
import sys

import numpy as np
import pytest

pytest.importorskip("torch_geometric")

from gfmrag import ModelUnavailableError


def named_pairs(data, *kind):
    """Return the edges of one type, each end by its id, name or relation."""
    labels = {
        "document": data["document"].id,
        "entity": data["entity"].name,
        "fact": data["fact"].relation,
    }
    return [(labels[kind[0]][a], labels[kind[2]][b]) for a, b in data[kind].edge_index.T.tolist()]


def test_both_tiers_and_their_links_are_given(index, encoder, dataset):
    corpus = {
        "firm": "Sable Works\nIt was founded by Ilse Varn.",
        "person": "Ilse Varn\nShe led the Orin Harbour Trust (OHT).",
    }
    table = {"schema": ["Lighthouse", "Keeper"], "rows": [["Skerrow Light", "Ilse Varn"]]}
    index.add(dataset(corpus, [{"doc_id": "table", "title": "Lights", "tables": [table]}]))
    data = index.to_pyg()
    assert data.validate()

    documents = data["document"]
    assert documents.id == ["firm", "person", "table"]
    assert (documents.is_table.tolist(), documents.is_picture.any()) == ([False, False, True], 0)
    np.testing.assert_allclose(documents.x[:2], encoder.encode([*corpus.values()]), atol=0.01)
    holders = named_pairs(data, "entity", "mentioned_in", "document")
    assert {id_ for name, id_ in holders if name == "Ilse Varn"} == {"firm", "person", "table"}
    subjects = named_pairs(data, "entity", "described_in", "document")
    assert [id_ for name, id_ in subjects if name == "Ilse Varn"] == ["person"]
    assert {"OHT", "Orin Harbour Trust"} in map(
        set, named_pairs(data, "entity", "equivalent_to", "entity")
    )

    kind = "entity", "related_to", "entity"
    stated = zip(named_pairs(data, *kind), data[kind].relation, data[kind].document, strict=True)
    assert {(*ends, relation, documents.id[at]) for ends, relation, at in stated} == {
        (fact.head, fact.tail, fact.relation, id_)
        for id_ in corpus
        for fact in index.facts_in(id_)
        if fact.origin != "alias"
    }
    assert ("Sable Works", "Ilse Varn") in named_pairs(data, *kind)

    def of_keeper(*kind):
        return {end for relation, end in named_pairs(data, "fact", *kind) if relation == "Keeper"}

    assert of_keeper("has_head", "entity") == {"Skerrow Light"}
    assert of_keeper("has_tail", "entity") == {"Ilse Varn"}
    assert of_keeper("stated_in", "document") == {"table"}
    assert of_keeper("linked_to", "entity") == {"Skerrow Light", "Ilse Varn"}


def test_the_counts_are_those_of_info(example):
    data, info = example.to_pyg(), example.info()
    assert data.validate()
    entities = data["entity"]
    assert (data["document"].num_nodes, entities.is_name.sum(), data["fact"].num_nodes) == (
        info.documents,
        info.entities,
        info.micro_facts,
    )
    assert data["fact", "linked_to", "entity"].num_edges == info.cross_tier_links
    mentioned = data["entity", "mentioned_in", "document"].edge_index[0].tolist()
    assert all(entities.name[at] for at in mentioned if entities.is_name[at])


def test_an_emptied_index_gives_an_empty_graph(index, write):
    index.add(path := write("a.txt", "Ilse Varn keeps Skerrow Light."))
    index.remove(path)
    data = index.to_pyg()
    assert (data.num_nodes, data.num_edges, len(data.edge_types)) == (0, 0, 8)


def test_without_pyg_the_extra_is_named(example, monkeypatch):
    monkeypatch.setitem(sys.modules, "torch_geometric", None)
    with pytest.raises(ModelUnavailableError, match=r'pip install .*"torch-geometric>='):
        example.to_pyg()


def test_the_example_learns_a_hop_that_flat_search_misses(
    root, run, dataset, write, monkeypatch, capsys
):
    words = [
        f"{a}{b}".title() for a in ("bar", "kel", "mon", "tur") for b in ("ad", "ip", "ox", "um")
    ]
    corpus, questions = {}, []
    for n, (pier, builder) in enumerate(zip(words, words[7:] + words[:7], strict=True)):
        corpus[f"pier{n}"] = f"{pier}ish Pier\nIt was built by Van{builder.lower()} Roe{n}."
        corpus[f"man{n}"] = f"Van{builder.lower()} Roe{n}\nHe grew up on a farm."
        asked = f"Where was the builder of {pier}ish Pier born?"
        questions.append({"question": asked, "supporting_facts": [f"pier{n}", f"man{n}"]})
    assert run("index", dataset(corpus), "--index", "piers")[0] == 0
    arguments = ["train", "piers", str(write("questions.json", questions)), "--epochs", "4"]
    monkeypatch.setattr(sys, "argv", arguments)
    runpy.run_path(str(root / "scripts/train_pyg_example.py"), run_name="__main__")
    flat, trained = (float(line.split()[-1]) for line in capsys.readouterr().out.splitlines()[1:])
    assert flat <= 60
    assert trained >= 90
