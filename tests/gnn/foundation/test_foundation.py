import subprocess
import sys
from dataclasses import dataclass

import numpy as np
import pytest

torch = pytest.importorskip("torch")

from safetensors.torch import load_file

from benchmarks.plain import plain_logits
from gfmrag.gnn.foundation.checkpoint import load_checkpoint
from gfmrag.gnn.foundation.incremental import IncrementalPass
from gfmrag.gnn.foundation.messages import Edges
from gfmrag.gnn.foundation.network import FoundationNetwork, Queries, Shape
from gfmrag.gnn.foundation.passes import BatchPass
from gfmrag.gnn.foundation.seedless import Seedless
from gfmrag.gnn.foundation.sums import chunked_sum
from gfmrag.graph.entities import Adjacency, Seeds

CPU = torch.device("cpu")


@dataclass
class Case:
    network: FoundationNetwork
    triples: torch.Tensor
    relations: torch.Tensor
    questions: torch.Tensor
    weights: torch.Tensor

    @property
    def adjacency(self):
        return Adjacency.of(self.triples.numpy(), self.weights.shape[1], len(self.relations) // 2)

    @property
    def seeds(self):
        return [Seeds(np.flatnonzero(row), row[row != 0]) for row in self.weights.numpy()]

    def plain(self):
        parameters = dict(self.network.named_parameters())
        return plain_logits(parameters, self.triples, self.relations, self.questions, self.weights)

    def pyg(self):
        pytest.importorskip("torch_geometric")
        from benchmarks.message_passing import pyg_logits

        return pyg_logits(self.network, self.triples, self.relations, self.questions, self.weights)

    def forward(self, summer):
        edges, queries = (
            Edges.of(self.adjacency, CPU, summer),
            Queries.of(self.questions, self.seeds),
        )
        return self.network(edges, self.weights.shape[1], self.relations, queries)

    def scored(self, path, budget=None):
        inputs = self.network, self.adjacency, self.relations.numpy()
        if path == "exact":
            kinds = np.arange(len(self.relations), dtype="u8")
            seedless = Seedless.of(*inputs[:2], kinds, inputs[2].__getitem__)
            run = IncrementalPass(self.network, self.adjacency, seedless, budget)
        else:
            run = BatchPass(*inputs, summer(path))
        return list(run.score(self.questions.numpy(), self.seeds))


def summer(path):
    if path == "chunked":
        return chunked_sum
    pytest.importorskip("triton")
    from gfmrag.gnn.foundation.kernel import kernel_sum

    return kernel_sum


def random_case(seed, entities=14, triples=None):
    """With a hub, loops, repeated edges, lone entities, and a question that has no seed."""
    torch.manual_seed(seed)
    count = 6 * seed if triples is None else triples
    edges = torch.stack([torch.randint(n, [count]) for n in (entities - 2, 3, entities - 2)], 1)
    edges[: count // 3, 2] = 0
    weights = torch.rand(3, entities) * (torch.rand(3, entities) < 2 / entities)
    weights[0], weights[1, 1] = 0, 1
    network = FoundationNetwork(Shape(5, 6, 3))
    return Case(network, edges, torch.randn(6, 5), torch.randn(3, 5), weights)


def logits(scored):
    return np.stack([each.logits for each in scored])


@pytest.mark.parametrize(
    "path", ["plain", "pyg", "chunked", "exact", pytest.param("kernel", marks=pytest.mark.long)]
)
def test_every_path_gives_the_logits_of_gfm_rag(shared, path):
    folder = shared("nbfnet_golden")
    given = load_file(folder / "case.safetensors")
    case = Case(
        load_checkpoint(str(folder / "checkpoint")).network,
        given["triples"],
        given["relation_embeddings"],
        given["question_embeddings"],
        given["seed_mask"] * given["entity_weights"],
    )
    written = {"plain": case.plain, "pyg": case.pyg}
    found = written[path]().detach() if path in written else logits(case.scored(path))
    np.testing.assert_allclose(found, given["expected_logits"], atol=1e-4, rtol=0)


@pytest.mark.parametrize("path", ["chunked", "exact"])
@pytest.mark.parametrize("seed", range(8))
def test_tuned_passes_equal_the_plain_sums(path, seed):
    case = random_case(seed)
    np.testing.assert_allclose(logits(case.scored(path)), case.plain().detach(), atol=1e-5)


@pytest.mark.parametrize("seed", [0, 3])
def test_message_passing_gives_the_same_logits(seed):
    case = random_case(seed)
    torch.testing.assert_close(case.pyg(), case.forward(chunked_sum), atol=1e-5, rtol=0)


def test_the_layers_that_are_timed_agree(monkeypatch, capsys):
    pytest.importorskip("torch_geometric")
    from benchmarks import layer

    sizes = "--entities=20 --triples=60 --batch=2 --width=8 --rounds=1"
    monkeypatch.setattr(sys, "argv", ["layer", *sizes.split()])
    layer.main()
    assert float(capsys.readouterr().out.split()[-1]) < 1e-4


@pytest.mark.parametrize("path", ["chunked", "kernel"])
@pytest.mark.parametrize("seed", [0, 2, 5])
def test_gradients_equal_those_of_plain_pytorch(path, seed, monkeypatch):
    chosen = summer(path)
    monkeypatch.setattr("gfmrag.gnn.foundation.sums._CHUNK_NUMBERS", 100)
    if path == "kernel":  # so that rows are split, and span blocks that they do not fill
        monkeypatch.setattr("gfmrag.gnn.foundation.kernel.SEGMENT", 3)
        monkeypatch.setattr("gfmrag.gnn.foundation.kernel._MAX_COLUMNS", 16)
    case = random_case(seed)
    direction, parameters = torch.randn_like(case.weights), list(case.network.parameters())
    expected, found = (
        torch.autograd.grad((each * direction).sum(), parameters, materialize_grads=True)
        for each in (case.plain(), case.forward(chosen))
    )
    torch.testing.assert_close(found, expected, atol=1e-4, rtol=1e-4)


def test_the_kernel_adds_half_precision_numbers_in_float32():
    many = torch.zeros(4_000, dtype=torch.long)
    edges = Edges(many, many, many + 1, summer("kernel"))
    total = edges.pass_messages(torch.ones(2, 1, 3).half(), torch.ones(1, 3))
    assert total.dtype == torch.half
    assert total[:, 0, 0].tolist() == [4_000, 0]  # float16 alone stops counting at 2,048


@pytest.mark.parametrize("number", [pytest.param("fp32", marks=pytest.mark.long), "bf16"])
def test_the_kernel_compiles_for_a_gpu(number, monkeypatch, root, tmp_path):
    pytest.importorskip("triton")
    monkeypatch.delenv("TRITON_INTERPRET")
    monkeypatch.setenv("TRITON_CACHE_DIR", str(tmp_path))
    program = f"""
import triton
from triton.backends.compiler import GPUTarget
from gfmrag.gnn.foundation.kernel import sum_segments
types = dict(zip(sum_segments.arg_names, ["*{number}"] * 3 + ["*i64"] * 4 + ["constexpr"] * 3))
source = triton.compiler.ASTSource(sum_segments, types, dict(size=4096, other_size=512, block=1024))
print(len(triton.compile(source, GPUTarget("cuda", 80, 32)).asm["cubin"]))
"""
    assert int(subprocess.check_output([sys.executable, "-c", program], cwd=root)) > 0


def test_half_precision_and_recomputed_layers_stay_close(monkeypatch):
    """The settings of a GPU, on the CPU."""
    case = random_case(4)
    expected = case.plain()
    gradient = torch.autograd.grad(expected.sum(), case.network.rel_mlp.weight)[0]
    monkeypatch.setattr("gfmrag.gnn.foundation.network._FRUGAL_DEVICES", ["cpu"])
    with torch.autocast("cpu", torch.bfloat16):
        found = case.forward(chunked_sum)
    assert (found != found.bfloat16()).float().mean() > 0.9
    found.sum().backward()
    torch.testing.assert_close(found, expected, atol=0.05, rtol=0)
    assert (
        torch.cosine_similarity(case.network.rel_mlp.weight.grad.ravel(), gradient.ravel(), 0)
        > 0.95
    )


@pytest.mark.parametrize("seed", range(1, 5))
def test_a_budget_bounds_the_work_and_a_wide_one_is_exact(seed):
    case = random_case(seed, entities=60, triples=150)
    exact = case.scored("exact")
    np.testing.assert_array_equal(logits(case.scored("exact", 60)), logits(exact))
    assert len(exact[1].moved) > 30
    errors = []
    for budget in (4, 30):
        bounded = case.scored("exact", budget)
        assert len(bounded[1].moved) <= len(case.seeds[1].entities) + 3 * budget
        errors.append(np.abs(logits(bounded) - logits(exact)).sum())
    assert errors[0] > errors[1]


@pytest.mark.parametrize("path", ["chunked", "exact"])
def test_affinities_are_of_the_messages_that_the_network_passed(path):
    case = random_case(5)
    network, adjacency, states = case.network, case.adjacency, []
    for layer in network.layers:
        layer.register_forward_hook(lambda _, given, new: states.append((*given[:2], new)))
    case.forward(chunked_sum)
    edges = list(zip(adjacency.receivers(), adjacency.kinds, adjacency.senders, strict=True))
    expected = [
        [((x[b, 1] * p[r]) @ new[a, 1]).item() for a, r, b in edges] for x, p, new in states
    ]
    found = case.scored(path)[1].affinity(*map(np.array, zip(*edges, strict=True)))
    np.testing.assert_allclose(found, expected, atol=1e-5)
