import numpy as np
import pytest

torch = pytest.importorskip("torch")

from gfmrag.gnn.foundation.network import FoundationNetwork, Layer, Shape
from gfmrag.gnn.foundation.seedless import Seedless
from gfmrag.graph.entities import Adjacency


def passed(network, adjacency, vectors, earlier=None):
    kinds = vectors[:, :2].copy().view("u8")[:, 0]
    return Seedless.of(network, adjacency, kinds, vectors.__getitem__, earlier)


@torch.no_grad()
def plain(network, adjacency, vectors):
    """Return each layer's `mixed` and then `hidden`, adding one edge at a time."""
    states, found = torch.zeros(adjacency.entities, network.shape.width), []
    for layer, p in zip(network.layers, network.project(torch.tensor(vectors)), strict=True):
        messages = torch.zeros_like(states)
        for a, r, b in zip(adjacency.receivers(), adjacency.kinds, adjacency.senders, strict=True):
            messages[a] += states[b] * p[r]
        found.append(layer.linear(torch.cat([states, messages], 1)))
        states = states + layer.layer_norm(found[-1]).relu()
    return torch.stack(found).numpy(), network.hidden(states).numpy()


@pytest.mark.parametrize("seed", range(5))
def test_an_earlier_pass_changes_nothing_however_the_graph_is_edited_and_numbered(seed):
    torch.manual_seed(seed)
    random, network = np.random.default_rng(seed), FoundationNetwork(Shape(4, 6, 4))
    triples, vectors = random.integers([40, 3, 40], size=(30, 3)), random.random((2, 3, 4), "f4")
    seedless = None
    for turn in range(6):
        entities, relations = random.permutation(40), random.permutation(3)
        triples = np.append(triples[1:], random.integers([40, 3, 40], size=(turn % 3, 3)), 0)
        triples[:, ::2], triples[:, 1] = entities[triples[:, ::2]], relations[triples[:, 1]]
        vectors = vectors[:, relations.argsort()]
        if turn == 4:
            vectors[:, 0] = random.random((2, 4))
        inputs = network, Adjacency.of(triples, 40, 3), vectors.reshape(6, 4)
        seedless, anew = passed(*inputs, seedless), passed(*inputs)
        mixed, hidden = plain(*inputs)
        np.testing.assert_allclose(seedless.mixed, mixed, atol=1e-5)
        np.testing.assert_allclose(seedless.hidden, hidden, atol=1e-5)
        np.testing.assert_allclose(seedless.spreads, np.sqrt(mixed.var(2) + 1e-5), atol=1e-5)
        np.testing.assert_allclose(seedless.gains, anew.gains, atol=1e-5)


def test_only_what_a_change_reaches_is_computed(monkeypatch):
    network, vectors = FoundationNetwork(Shape(4, 6, 4)), np.random.default_rng(0).random((40, 4))
    chain = np.array([(n, n, n + 1) for n in range(20)])
    earlier = passed(network, Adjacency.of(chain, 21, 20), vectors.astype("f4"))
    counts, mix = [], Layer.mix
    monkeypatch.setattr(Layer, "mix", lambda *given: counts.append(len(given[1])) or mix(*given))
    cut = Adjacency.of(np.delete(chain, 10, 0), 21, 20)
    passed(network, cut, vectors.astype("f4"), earlier)
    assert counts == [0, 2, 4, 6]
