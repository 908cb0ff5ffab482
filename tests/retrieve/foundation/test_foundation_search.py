import shutil
from concurrent.futures import ThreadPoolExecutor
from itertools import pairwise
from pathlib import Path
from random import Random
from threading import Barrier

import numpy as np
import pytest

torch = pytest.importorskip("torch")

from gfmrag import Checkpoint, Filter, Index
from gfmrag.gnn.foundation.checkpoint import save_checkpoint
from gfmrag.gnn.foundation.incremental import IncrementalPass
from gfmrag.gnn.foundation.network import FoundationNetwork, Shape
from gfmrag.gnn.foundation.seedless import Seedless
from gfmrag.graph.entities import Adjacency, Seeds
from gfmrag.graph.paths import decode, log_flows
from gfmrag.models.embedder import Embedder, EmbedderSettings
from gfmrag.retrieve.filtering import narrowed
from gfmrag.retrieve.foundation.entity_paths import decode_paths
from gfmrag.store.view import View
from live import changed_at_random

QUESTION = "Where was the founder of Sable Works born?"


def save(folder, size=384, **shape):
    torch.manual_seed(0)
    save_checkpoint(FoundationNetwork(Shape(size, 8, 3, **shape)), EmbedderSettings(), Path(folder))


@pytest.fixture
def firms(index, write):
    write("docs/Sable Works.txt", "It was founded by Ilse Varn in 1895.")
    write("docs/Ilse Varn.txt", "She was born in Port Corin.")
    write("docs/Other Mill.txt", "It grinds corn.")
    index.add("docs")
    save("net")
    return index


def test_a_checkpoint_gives_hits_and_a_quoted_path(firms):
    result = firms.search(QUESTION, 3, scorer=Checkpoint("net", ranker="topk", top_entities=9))
    assert [hit.title for hit in result.hits] == ["Sable Works", "Ilse Varn", "Other Mill"]
    assert [(s.from_, s.relation, s.to, s.quote, s.reverse) for s in result.paths[0].steps] == [
        ("Sable Works", "was founded by", "Ilse Varn", result.hits[0].text, False),
        ("Ilse Varn", "was born in", "Port Corin", result.hits[1].text, False),
    ]
    back = firms.search("Which firm has to do with Port Corin?", scorer="net").paths[0].steps
    assert [(s.to, s.reverse) for s in back] == [("Ilse Varn", True), ("Sable Works", True)]
    assert "names nothing" in firms.search("what grinds corn", scorer="net").notes[0]


def test_what_is_cached_is_used_again_and_follows_the_index(firms, write, encoder, monkeypatch):
    first = firms.search(QUESTION, scorer="net")
    embedded, embed = [], Embedder.embed
    monkeypatch.setattr(
        Embedder, "embed", lambda *given: embedded.extend(given[1]) or embed(*given)
    )
    with monkeypatch.context() as patch, Index("index", encoder=encoder) as again:
        patch.setattr(Seedless, "of", None)
        assert again.search(QUESTION, scorer="net") == first

    next(Path("index/arrays").glob("*/Seedless-*")).write_bytes(b"cut")
    with Index("index", encoder=encoder) as again:
        assert again.search(QUESTION, scorer="net") == first

    write("docs/Port Corin.txt", "It lies near Lake Orin.")
    firms.add("docs")
    monkeypatch.setattr(View, "all_facts", None)
    assert firms.search(QUESTION, scorer="net").paths[0].steps[-1].to == "Lake Orin"
    assert set(embedded) == {"size", QUESTION, "near", "inverse_near"}


def logits(scorer, view):
    prepared = scorer._prepare(view)
    seeds = prepared.linked.graph.seeds(prepared.linked.named(["Orin Pier", "Ilse Varn"]))
    return next(prepared.run.score(np.ones((1, 384), "f4"), [seeds])).logits


def test_any_order_of_changes_gives_the_logits_of_a_fresh_build(index, encoder, write):
    save("net")
    scorer = index._engine.scorer(Checkpoint("net"))
    for _ in changed_at_random(index, write, Random(0), 4):
        shutil.rmtree("fresh", ignore_errors=True)
        with Index("fresh", encoder=encoder) as fresh:
            fresh.add("docs")
            with index._engine.view() as view, fresh._engine.view() as anew:
                parts = [narrowed(each, Filter(source="docs/sub")) for each in (view, anew)]
                for own, expected in (parts, (view, anew)):
                    found = logits(scorer, own)
                    np.testing.assert_allclose(found, logits(scorer, expected), atol=1e-5)
    assert len(list(Path("index/arrays").glob("*/Seedless-*"))) == 1


def test_threads_on_other_states_and_parts_each_get_their_own_pass(firms, write, monkeypatch):
    engine, passes, of = firms._engine, [], Seedless.of
    scorer, start = engine.scorer(Checkpoint("net")), Barrier(4)
    monkeypatch.setattr(Seedless, "of", lambda *given: passes.append(1) or of(*given))

    def sizes(view):
        start.wait(20)
        return {len(logits(scorer, view)) for _ in range(20)}

    with engine.view() as old:
        write("docs/Port Corin.txt", "It lies near Lake Orin.")
        firms.add("docs")
        with engine.view() as new, engine.view() as same, engine.view() as other:
            views = old, new, same, other.part(np.arange(1))
            with ThreadPoolExecutor(4) as pool:
                assert list(pool.map(sizes, views)) == [{4}, {5}, {5}, {2}]
    assert len(passes) == 3


def test_paths_on_the_example_keep_the_contract(example):
    save("net")
    steps = 0
    for title in {hit.title for hit in example.search("pier", 100).hits}:
        result = example.search(f"What of {title}?", 100, scorer=Checkpoint("net", budget=20))
        texts = {hit.id: hit.text for hit in result.hits}
        for path in result.paths:
            assert all(one.to == other.from_ for one, other in pairwise(path.steps))
            assert all(s.origin == "alias" or s.quote in texts[s.document] for s in path.steps)
            steps += len(path.steps)
    assert steps > 10


@pytest.mark.parametrize("seed", range(5))
def test_on_a_tree_the_corridor_decodes_as_the_whole_graph_does(seed):
    random = np.random.default_rng(seed)
    triples = np.array([(n, random.integers(2), random.integers(n)) for n in range(1, 30)])
    adjacency, network = Adjacency.of(triples, 30, 2), FoundationNetwork(Shape(4, 6, 4))
    vectors = random.random((4, 4), "f4")
    seedless = Seedless.of(network, adjacency, np.arange(4, dtype="u8"), vectors.__getitem__)
    seeds, targets = Seeds(np.array([0]), np.ones(1, "f4")), np.array([7, 11, 19])
    (scored,) = IncrementalPass(network, adjacency, seedless).score(
        random.random((1, 4), "f4"), [seeds]
    )
    receivers = adjacency.receivers()
    flows = log_flows(scored.affinity(receivers, adjacency.kinds, adjacency.senders), receivers, 2)
    whole = decode(adjacency.senders, receivers, flows, seeds.entities, seeds.weights, 30)
    trellis, nodes, _ = decode_paths(adjacency, scored, seeds, targets, 2)
    reached = targets[np.isfinite(whole.best[-1, 0, targets])]
    assert len(reached) > 0
    assert len(nodes) < 15
    found = trellis.best[-1, 0, nodes.searchsorted(reached)]
    np.testing.assert_allclose(found, whole.best[-1, 0, reached], atol=1e-5)


@pytest.mark.parametrize(
    ("arguments", "status", "message"),
    [
        (["--scorer", "net", "--ranker", "idf", "--budget", "5"], 0, ""),
        (["--scorer", "wide"], 1, "takes text vectors of 768 numbers"),
        (["--scorer", "links"], 1, "only pre-trained"),
        (["--scorer", "net", "--ranker", "best"], 2, "no ranker 'best'"),
        (["--scorer", "net", "--budget", "0"], 2, "at least 1"),
        (["--budget", "5"], 2, "are for a checkpoint"),
    ],
)
def test_the_commands_take_a_checkpoint(run, example_folder, root, arguments, status, message):
    save("net"), save("wide", 768), save("links", reads_questions=False)
    questions = root / "data/example_questions.json"
    for command in (["search", QUESTION], ["ask", QUESTION], ["eval", questions]):
        found, out, error = run(*command, "--index", example_folder, "--json", *arguments)
        assert (found, message in error, bool(out)) == (status, True, status == 0)
