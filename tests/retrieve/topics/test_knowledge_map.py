import json
import shutil

import numpy as np
import pytest

from gfmrag import ChatModel, Filter, Index, ModelCallError, StoreError
from gfmrag.retrieve.topics import clusters as units
from scripted import said

TOPICS = {
    "bird": "heron feathers marsh wading beak nest",
    "ship": "schooner harbour keel mast cargo anchor",
    "cake": "sponge butter oven icing flour sugar",
}


def corpus(*topics):
    return {f"{t}{n}": f"{TOPICS[t]} {t}{n}" for t in topics or TOPICS for n in range(5)}


def titler(request):
    topic = max(TOPICS, key=said(request).count)
    return json.dumps({"title": f"All on {topic}s", "description": f"It covers {topic}s."})


def titles(found):
    return {unit.members[0][:4]: unit.titled_by and unit.title for unit in found.units}


@pytest.fixture
def titled(index, dataset, model, server):
    index.add(dataset(corpus()))
    server.reply = titler
    assert titles(index.map(model=model)) == {topic: f"All on {topic}s" for topic in TOPICS}
    return index


def test_each_topic_is_a_unit_named_by_its_own_words(index, dataset):
    index.add(dataset(corpus()))
    found = index.map()
    assert [(unit.id, unit.size) for unit in found.units] == [(1, 5), (2, 5), (3, 5)]
    assert sorted(id_ for unit in found.units for id_ in unit.members) == sorted(corpus())
    for unit in found.units:
        (topic,) = {id_[:4] for id_ in unit.members}
        assert set(unit.title.split(", ")) < set(TOPICS[topic].split())


def test_unsampled_vectors_join_their_cluster_with_the_most_central_first(monkeypatch):
    monkeypatch.setattr(units, "_SAMPLE", 60)
    monkeypatch.setattr(units, "_BATCH", 70)
    monkeypatch.setattr(units, "_LEAST_SIZE", 8)
    rng = np.random.default_rng(0)
    truth = rng.permutation(np.repeat([0, 1, 2], [150, 90, 60]))
    vectors = np.eye(60)[truth] + rng.normal(0, 0.03, (300, 60))
    vectors[:10] += rng.normal(0, 0.15, (10, 60))
    found = units.cluster((vectors / np.linalg.norm(vectors, axis=1)[:, None]).astype("f4"))
    assert found.unit_of.tolist() == truth.tolist()
    for unit in range(3):
        strays = np.flatnonzero(truth[:10] == unit)
        assert set(found.members[unit][len(found.members[unit]) - len(strays) :]) == set(strays)


@pytest.mark.parametrize("count", [1, 2, 40])
def test_copies_and_tiny_indexes_make_one_unit(index, write, count):
    for n in range(count):
        write(f"notes/{n}/same.txt", "The same words.")
    index.add("notes")
    (unit,) = index.map().units
    assert unit.size == len(set(unit.members)) == count


def test_an_empty_index_has_no_units_and_needs_no_call(index, write, model, server):
    index.add(write("a.txt", "Something."))
    index.remove("a.txt")
    assert index.map(model=model).units == ()
    assert not server.requests


def test_after_a_sync_the_map_equals_that_of_a_fresh_build(index, dataset, encoder):
    index.add(dataset(corpus("bird", "ship")))
    before = index.map()
    index.add(dataset(corpus("ship", "cake")))
    with Index("fresh", encoder=encoder) as fresh:
        fresh.add("set")
        assert index.map() == fresh.map() != before


def test_a_large_map_places_new_documents_until_much_has_changed(
    index, dataset, encoder, monkeypatch
):
    monkeypatch.setattr(units, "_LASTING_FROM", 10)
    index.add(dataset(corpus("bird", "ship")))
    before = {frozenset(unit.members) for unit in index.map().units}
    with monkeypatch.context() as patch:
        patch.setattr(units, "_centroids", None)
        index.add(dataset(corpus("bird", "ship") | {"ship9": f"{TOPICS['ship']} ship9"}))
        found = index.map().units
    assert {frozenset(unit.members) - {"ship9"} for unit in found} == before
    assert {"ship0", "ship9"} < set(found[0].members)
    index.add(dataset(corpus()))
    with Index("fresh", encoder=encoder) as fresh:
        fresh.add("set")
        assert index.map() == fresh.map()


def test_a_filter_and_another_encoder_have_centroids_of_their_own(
    index, dataset, write, encoder, monkeypatch
):
    monkeypatch.setattr(units, "_LASTING_FROM", 10)
    index.add(dataset(corpus()), write("other.txt", "Something else."))
    sizes, centroids = [], units._centroids
    monkeypatch.setattr(units, "_centroids", lambda own: sizes.append(len(own)) or centroids(own))
    index.map()
    index.ask_planned("heron", where=Filter(source="set"))
    encoder.name = "another"
    with Index("index", encoder=encoder) as again:
        again.add("set")
        again.map()
    assert sizes == [16, 15, 16]


def test_titles_outlast_a_sync_and_the_loss_of_every_cache(titled, dataset, encoder, tmp_path):
    titled.add(dataset(corpus() | {"bird9": f"{TOPICS['bird']} bird9"}))
    titled.close()
    shutil.rmtree(tmp_path / "index/arrays")
    (tmp_path / "index/replies.sqlite").unlink()
    found = titled.map()
    assert (titles(found), found.notes) == ({topic: f"All on {topic}s" for topic in TOPICS}, ())


def test_a_title_goes_with_its_documents_and_only_it_is_written_again(
    titled, dataset, model, server
):
    titled.add(dataset({id_: text for id_, text in corpus().items() if id_ != "cake2"}))
    found = titled.map()
    assert titles(found) == {"bird": "All on birds", "ship": "All on ships", "cake": None}
    assert found.notes[0].startswith("1 of 3 units are titled by their terms")
    assert titled.ask_planned("heron").notes == found.notes
    assert titled.map(model=model).notes == ()
    assert len(server.requests) == 3 + 1


def test_a_failed_title_is_reported_and_loses_none(titled, server):
    server.reply = lambda request: "Hm." if "heron" in said(request) else titler(request)
    with pytest.raises(ModelCallError, match="no title for 1 of 3 units"):
        titled.map(model=ChatModel("other", base_url=server.url))
    by = {unit.members[0][:4]: unit.titled_by for unit in titled.map().units}
    assert by == {"bird": "scripted", "ship": "other", "cake": "other"}


def test_damaged_titles_are_named(titled, write):
    write("index/unit_titles.json", "[{")
    with pytest.raises(StoreError, match=r"unit_titles.json\. Delete that file"):
        titled.map()


def test_the_command_prints_every_unit(run, example, example_folder):
    status, out, _ = run("map", "--index", example_folder, "--json")
    listed = json.loads(out)["units"]
    assert (status, sum(unit["size"] for unit in listed)) == (0, example.info().documents)
    _, out, _ = run("map", "--index", example_folder)
    assert all(f"{unit['id']}. {unit['title']} ({unit['size']} doc" in out for unit in listed)
    assert run("map")[2].startswith("Error: There is no index")
