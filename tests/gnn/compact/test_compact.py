import numpy as np
import pytest

from gfmrag.gnn.compact.network import SHORTLIST, CompactScorer, GraphInput
from gfmrag.gnn.compact.weights import SHIPPED_WEIGHTS, FeatureNames, Weights, shipped_weights

NAMES = FeatureNames(tuple("abcde"), tuple("fgh"), tuple("ij"))


def random_graph(seed):
    """With a hub, nodes without edges, and for seed 0 no edges and one document."""
    random = np.random.default_rng(seed)
    one, other = random.integers(12, size=(2, 7 * seed))
    other[: 3 * seed] = 0
    nodes, links = random.normal(size=(20, 5)), random.normal(size=(len(one), 3))
    documents = 1 + 3 * seed
    flat, pairs = random.random(documents, "f4"), random.random((documents, documents, 2), "f4")
    return GraphInput.of_links(NAMES, nodes.astype("f4"), one, other, links, flat, pairs)


def test_onnx_gives_the_logits_and_messages_of_pytorch():
    torch = pytest.importorskip("torch")
    from gfmrag.gnn.compact.torch_network import CompactNetwork

    torch.manual_seed(0)
    network, graphs = CompactNetwork(NAMES).eval(), [random_graph(seed) for seed in range(6)]
    scorer = CompactScorer(network.weights())
    with torch.no_grad():
        for graph, (first, final) in zip(graphs, network(graphs), strict=True):
            logits, best = (
                scorer.score(graph)[0],
                first.argsort(descending=True)[:SHORTLIST].numpy(),
            )
            np.testing.assert_allclose(logits[best], final[best], atol=1e-4)
            assert set(np.argsort(-logits)[:SHORTLIST]) == set(best)
            assert (np.argsort(-logits)[SHORTLIST:] == np.argsort(-first.numpy())[SHORTLIST:]).all()

        seen = {}
        for module in (network.start, *network.relations, *network.updates):
            module.register_forward_hook(lambda module, _, output: seen.update({module: output}))
        network([graph])
    state = seen[network.start]
    for layer, affinity in enumerate(scorer.score(graph)[1]):
        messages = state[graph.sources] * seen[network.relations[layer]]
        state = state + seen[network.updates[layer]]
        expected = (messages * state[graph.targets]).sum(1)
        np.testing.assert_allclose(affinity, expected, rtol=1e-3, atol=1e-3)


def test_the_quick_maximum_has_the_gradient_of_pytorchs():
    torch = pytest.importorskip("torch")
    from gfmrag.gnn.compact.torch_network import _Strongest

    torch.manual_seed(0)
    messages = torch.randn(30, 3, dtype=torch.float64, requires_grad=True)
    targets = torch.randint(7, (30,))
    assert torch.autograd.gradcheck(lambda each: _Strongest.apply(each, targets, 9), messages)


def test_the_shipped_weights_are_small():
    assert SHIPPED_WEIGHTS.stat().st_size < 2 * 10**6


@pytest.mark.parametrize("seed", range(1, 4))
def test_weights_find_their_features_by_name_among_new_ones(seed, tmp_path):
    random, own = np.random.default_rng(seed), shipped_weights().features
    names = [(*part, "new", "newer") for part in (own.nodes, own.links, own.pairs)]
    shapes = (20,), (30,), (9, 9)
    values = [random.random((*s, len(n)), "f4") for s, n in zip(shapes, names, strict=True)]
    (one, other), flat = random.integers(20, size=(2, 30)), random.random(9, "f4")

    def graph(orders):
        chosen = FeatureNames(*(tuple(np.array(n)[o]) for n, o in zip(names, orders, strict=True)))
        nodes, links, pairs = (v[..., order] for v, order in zip(values, orders, strict=True))
        return GraphInput.of_links(chosen, nodes, one, other, links, flat, pairs)

    (tmp_path / "weights").write_bytes(shipped_weights().to_bytes())
    scorer = CompactScorer(Weights.load(tmp_path / "weights"))
    expected = scorer.score(graph([np.arange(len(n) - 2) for n in names]))[0]
    shuffled = scorer.score(graph([random.permutation(len(n)) for n in names]))[0]
    np.testing.assert_allclose(shuffled, expected, rtol=1e-3, atol=1e-3)
